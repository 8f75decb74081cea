#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/fork.h"
#include "plan/node.h"

// The contents of in-memory caches. Runs share them, so they are thread-safe, and outlive a fork.
namespace feedline::stages {

// The right to compute something for everyone. It lapses when its run stops, and in a forked child,
// so a thread that is stuck or gone holds nobody up. Its owner's mutex guards it.
class Claim {
 public:
  bool try_take(const Runtime& runtime);
  // Does nothing if another run has taken it since.
  void release(const Runtime& runtime);

 private:
  std::shared_ptr<const StopToken> holder_;
  uint64_t generation_ = 0;
};

// One position of a cache.
struct CacheEntry final : Payload {
  bool is_full() const { return full.load(std::memory_order_acquire); }

  std::atomic<bool> full{false};
  Outcome outcome;  // Never changes once it is full.
  Claim claim;
};

// For an input that is indexable: an entry for each position, computed once, on demand.
class CacheTable {
 public:
  void find(std::span<const int64_t> positions, std::vector<Ref<CacheEntry>>& out);

  // Returns when the entry is full. If `source` fails, this throws and the entry stays empty.
  void fill(CacheEntry& entry, const Recipe& source, Node& cache, Workspace& workspace);

  int64_t count_full() const { return num_full_; }

 private:
  static constexpr size_t kPageSize = 64;

  std::atomic<int64_t> num_full_{0};
  ForkSafeMutex mutex_;
  std::unordered_map<int64_t, std::array<Ref<CacheEntry>, kPageSize>> pages_;
};

// For any other input: its elements so far, and the run that gives the rest.
class CachePrefix {
 public:
  // `repeatable`: whether a new run of the input gives these elements again.
  explicit CachePrefix(bool repeatable) : repeatable_(repeatable) {}

  // Appends up to `count` entries from `first` on. Returns whether there will never be more.
  bool read(int64_t first, size_t count, std::vector<Ref<CacheEntry>>& out);

  // Waits until there are `least` entries or no more. Adds up to `most` if they come quickly.
  void extend(const Node& cache, int64_t least, int64_t most, Workspace& workspace);

  // A run is a reader from its first read until it stops. When the last one leaves an unfinished
  // prefix, the input's run is paused; if the input is not repeatable, the prefix is dropped.
  void add_reader();
  void remove_reader();

  // Errors are not cached. If there is one, this gives a new prefix of what came before it.
  std::shared_ptr<CachePrefix> without_errors();

 private:
  void recover_from_fork();
  void produce(const Node& cache, int64_t least, int64_t most, Workspace& workspace);

  const bool repeatable_;
  ForkSafeMutex mutex_;
  std::vector<Ref<CacheEntry>> entries_;
  std::optional<size_t> first_error_;
  bool complete_ = false;
  std::shared_ptr<Subrun> input_;
  bool producing_ = false;
  int readers_ = 0;
  uint64_t generation_ = fork_generation();
};

}  // namespace feedline::stages
