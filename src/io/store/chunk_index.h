#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/system.h"
#include "io/store/chunk_file.h"

// Finding and reading a position among the chunks of a folder.
namespace feedline::store {

struct StoredChunk {
  std::string path;
  std::vector<BlockEntry> blocks;
  // Number the chunks of an index, and the blocks of all of them, from 1.
  uint64_t serial = 0;
  uint64_t first_block = 0;
};

// Positions that are rows of one chunk, from `row` on.
struct Extent {
  Span positions;
  std::shared_ptr<const StoredChunk> chunk;
  int64_t row = 0;
};

// Opens a chunk, which is no source of anything computed, and checks that it is this folder's.
// Errors name the path.
ChunkHead open_chunk(const std::string& path, uint64_t owner, const ElementSpec& spec);

// Not thread-safe.
class ChunkIndex {
 public:
  // Where chunks overlap, the later one counts.
  void add(std::string path, ChunkHead head);
  void remove(const StoredChunk& chunk);

  // Null if no chunk has the position.
  const Extent* find(int64_t position) const;
  // How many positions it has, and one more than the greatest.
  int64_t size() const { return size_; }
  int64_t end() const { return extents_.empty() ? 0 : extents_.rbegin()->second.positions.end(); }

 private:
  void split_at(int64_t position);

  std::map<int64_t, Extent> extents_;  // By first position.
  int64_t size_ = 0;
  uint64_t chunks_ = 0;
  uint64_t blocks_ = 0;
};

// The blocks and files that one run has used lately, so that after a shuffle most rows are still
// found with no system call. Thread-safe.
class BlockCache {
 public:
  // For a block that has several rows and is not large.
  Ref<Block> get(const std::shared_ptr<const StoredChunk>& chunk, size_t block);
  std::shared_ptr<const File> file_of(const std::shared_ptr<const StoredChunk>& chunk);
  // Closes the files, and frees the blocks.
  void clear();

 private:
  static constexpr size_t kPlaces = 4096;
  static constexpr size_t kMostBytes = size_t{48} << 20;
  static constexpr size_t kOpenFiles = 32;

  // Each chunk is kept so that its address stays its own.
  struct OpenFile {
    std::shared_ptr<const StoredChunk> chunk;
    std::shared_ptr<const File> file;
  };
  struct Kept {
    std::shared_ptr<const StoredChunk> chunk;
    size_t index = 0;
    Ref<Block> block;
  };

  void keep(Kept kept);

  std::mutex mutex_;
  std::array<OpenFile, kOpenFiles> files_;
  std::vector<Kept> kept_;
  size_t bytes_ = 0;
  size_t next_evicted_ = 0;
};

// One thread's places among stored rows: reading near them needs no look-up and no lock.
class RowReader {
 public:
  RowReader(BlockCache& blocks, const ElementSpec& spec) : blocks_(blocks), spec_(spec) {}

  // Returns false unless the position is in one of the extents that were read last.
  bool read_on(int64_t position, std::span<Slot> out);
  // Errors name the file. After one, read_on() does not find that extent.
  void read(const Extent& extent, int64_t position, std::span<Slot> out);
  // Of the read that was begun last.
  const std::shared_ptr<const StoredChunk>& chunk() const { return latest_->extent.chunk; }

  // Spent reading blocks since the last call.
  Nanos take_time() { return std::exchange(time_, Nanos(0)); }

  // Forgets the extents, and lets go of their files and blocks.
  void rest();

 private:
  struct Place {
    Extent extent;
    std::shared_ptr<const File> file{};  // Once a block that is not shared has been read.
  };

  void read_at(Place& place, int64_t position, std::span<Slot> out);
  void load_block(Place& place, int64_t row);

  BlockCache& blocks_;
  const ElementSpec& spec_;
  std::array<Place, 4> places_;  // A shuffle buffer seldom spans more chunks.
  size_t replaced_ = 0;
  const Place* latest_ = nullptr;
  Span block_rows_;  // Of the latest place.
  Ref<Block> block_;
  Nanos time_{0};
};

}  // namespace feedline::store
