#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/slot.h"
#include "base/wire.h"
#include "io/file.h"

// The files that hold stored elements. docs/cache-format.md specifies their bytes.
namespace feedline::store {

inline constexpr uint64_t kFormatVersion = 1;
inline constexpr Format kChunkFormat{"FLCK", "chunk", kFormatVersion};
// A chunk is written once it holds about this much.
inline constexpr size_t kChunkBytes = size_t{8} << 20;

// Positions that follow one another.
struct Span {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

// Rows that are compressed and checked together.
struct BlockEntry {
  Span rows;
  uint64_t offset = 0;  // In the file.
  uint64_t stored_size = 0;
  uint64_t raw_size = 0;
  uint64_t checksum = 0;
};

struct ChunkHead {
  uint64_t owner = 0;        // Tells the chunks of different folders apart.
  int64_t source_lists = 0;  // How many of its folder's lists name the files that it came from.
  ElementSpec spec;
  std::vector<Span> spans;  // The positions of its rows, which rise.
  std::vector<BlockEntry> blocks;
};

class ChunkWriter {
 public:
  // `head` has no spans or blocks yet.
  ChunkWriter(ChunkHead head, bool compress) : head_(std::move(head)), compress_(compress) {}

  // Positions must rise.
  void add(int64_t position, const Element& element);
  size_t raw_bytes() const { return raw_bytes_ + block_.size(); }
  bool empty() const { return rows_ == 0; }

  // The file's content, valid while the writer lives. Call it once, and then head().
  std::vector<std::string_view> finish();
  ChunkHead& head() { return head_; }

 private:
  void end_block();

  ChunkHead head_;
  bool compress_;
  Writer block_;
  int64_t rows_ = 0;
  int64_t rows_in_blocks_ = 0;
  size_t raw_bytes_ = 0;
  std::string sealed_head_;
  std::string body_;
};

// These throw Code::kDataLoss for anything but what ChunkWriter wrote.
ChunkHead read_chunk_head(const File& file);

class Block final : public RefCounted {
 public:
  // It may be used again, and then keeps its memory if that fits.
  void load(const File& file, const BlockEntry& entry);

  // Copies a row, counted from the block's first.
  void read(int64_t row, const ElementSpec& spec, std::span<Slot> out) const;
  size_t memory_size() const {
    return (content_ ? content_->size : 0) + (rows_.size() * sizeof(std::string_view));
  }

 private:
  Ref<Buffer> content_;
  std::vector<std::string_view> rows_;
};

}  // namespace feedline::store
