#pragma once

#include <memory>

#include "base/fork.h"
#include "io/store/cache_root.h"
#include "plan/node.h"

namespace feedline::stages {

class StreamFill;

// What the runs of one file cache stage share. Thread-safe. A forked child starts afresh from the
// files.
class CacheSite {
 public:
  CacheSite(store::CacheRoot root, store::CacheFolder::Settings settings);
  CacheSite(const CacheSite&) = delete;
  CacheSite& operator=(const CacheSite&) = delete;
  ~CacheSite();

  // The folder for these seeds, checked against its source files now.
  std::shared_ptr<store::CacheFolder> open(uint64_t seeds, const store::Poll& poll);
  // For a new pass over a stream. The caller has joined it. Null if a private folder has just
  // become outdated.
  Ref<StreamFill> join_fill(const std::shared_ptr<store::CacheFolder>& folder);

  std::shared_ptr<const SourceLog> sources();

 private:
  struct Shared;

  // Needs the mutex.
  Shared& shared();

  const store::CacheRoot root_;
  const store::CacheFolder::Settings settings_;
  ForkSafeMutex mutex_;
  Shared* shared_;  // A child leaks its parent's, which other threads may have been changing.
  uint64_t generation_ = fork_generation();
};

// Reads a cache's rows for one thread.
class CacheReader {
 public:
  CacheReader(store::BlockCache& blocks, const ElementSpec& spec) : rows_(blocks, spec) {}

  // Returns false if the folder lacks the position. A damaged chunk is discarded, so it counts as
  // lacking.
  bool read(store::CacheFolder& folder, int64_t position, std::span<Slot> out);
  // What was wrong with the chunk that it discarded last, if any.
  const std::string& damage() const { return damage_; }
  Nanos take_time() { return rows_.take_time(); }
  // Call before a folder that it has read may be destroyed.
  void rest();

 private:
  store::RowReader rows_;
  const store::CacheFolder* folder_ = nullptr;
  std::string damage_;
};

// For a failure to write that no iterator can raise any more. Call it in a catch block.
void report_unwritten(const Node& cache);

// The two kinds of file cache. Over indexable input, any position is computed on its first use.
void gather_slots(Node& cache, CacheSite& site, std::span<const int64_t> positions, Recipes& out);
// Over a stream, a prefix grows. `length` is what the stream must have, if anything.
CursorPtr open_stream_cache(Node& cache, CacheSite& site);
void gather_stream(Node& cache, CacheSite& site, std::optional<int64_t> length,
                   std::span<const int64_t> positions, Recipes& out);

}  // namespace feedline::stages
