#include "io/store/chunk_file.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/fail.h"
#include "base/system.h"

namespace feedline::store {
namespace {

// Reading one row reads its whole block. Smaller blocks would cost more calls, and compress worse.
constexpr size_t kPlainBlockBytes = size_t{8} << 10;
constexpr size_t kCompressedBlockBytes = size_t{32} << 10;
// From this size, reading a row alone costs less than keeping a block until a shuffle has used it.
constexpr size_t kLonePlainRowBytes = size_t{2} << 10;
constexpr int64_t kMostRowsInBlock = 8192;
// No zstd frame expands more.
constexpr uint64_t kLargestZstdRatio = 1 << 15;

// Empty unless it saves enough to be worth undoing.
std::string compress_block(std::string_view raw) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  std::string stored(ZSTD_compressBound(raw.size()), '\0');
  const size_t size =
      ZSTD_compressCCtx(context.get(), stored.data(), stored.size(), raw.data(), raw.size(), 1);
  stored.resize(ZSTD_isError(size) || size >= raw.size() - (raw.size() / 8) ? 0 : size);
  return stored;
}

Ref<Buffer> decompress_block(const Buffer& stored, uint64_t raw_size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  Ref<Buffer> raw = allocate_buffer(raw_size, 1);
  if (ZSTD_decompressDCtx(context.get(), raw->data, raw_size, stored.data, stored.size) !=
      raw_size) {
    damaged("a block does not decompress");
  }
  return raw;
}

std::string_view view_of(const Buffer& buffer) { return {chars_of(buffer).data(), buffer.size}; }

void read_component(Reader& in, const TensorSpec& spec, size_t row_bytes, Slot& out) {
  const bool is_static = spec.shape.is_static();
  const Shape shape = is_static ? spec.shape : in.shape();
  if (!is_static && !(shape.is_static() && shape.is_compatible_with(spec.shape))) {
    damaged(text("a component has shape {}", shape));
  }
  const auto size = static_cast<uint64_t>(shape.num_elements());
  if (size > row_bytes) damaged(text("a component of shape {} does not fit", shape));
  if (spec.dtype == DType::kString) {
    for (Bytes& item : out.allocate(spec.dtype, shape).mutable_values<Bytes>()) {
      item = Bytes(in.string());
    }
    return;
  }
  const std::string_view bytes = in.string();
  if (bytes.size() != size * size_of(spec.dtype)) damaged("a component has the wrong size");
  bytes.copy(out.allocate(spec.dtype, shape).mutable_data<char>(), bytes.size());
}

}  // namespace

void ChunkWriter::add(int64_t position, const Element& element) {
  if (head_.spans.empty() || head_.spans.back().end() != position)
    head_.spans.push_back({position});
  ++head_.spans.back().count;
  Writer row;
  for (size_t i = 0; i < element.size(); ++i) {
    const Tensor& value = element[i];
    if (!head_.spec[i].shape.is_static()) row.shape(value.shape());
    if (value.dtype() == DType::kString) {
      for (const Bytes& item : value.values<Bytes>()) row.string(item.view());
    } else {
      row.string({value.data<char>(), value.byte_size()});
    }
  }
  const bool stands_alone = !compress_ && row.size() >= kLonePlainRowBytes;
  if (stands_alone && rows_ > rows_in_blocks_) end_block();
  block_.string(row.take());
  if (++rows_ - rows_in_blocks_ == kMostRowsInBlock || stands_alone ||
      block_.size() >= (compress_ ? kCompressedBlockBytes : kPlainBlockBytes)) {
    end_block();
  }
}

void ChunkWriter::end_block() {
  const std::string raw = block_.take();
  const std::string compressed = compress_ ? compress_block(raw) : "";
  const std::string_view stored = compressed.empty() ? raw : compressed;
  head_.blocks.push_back({{rows_in_blocks_, rows_ - rows_in_blocks_},
                          body_.size(),
                          stored.size(),
                          raw.size(),
                          hash_bytes(stored)});
  body_ += stored;
  raw_bytes_ += raw.size();
  rows_in_blocks_ = rows_;
}

std::vector<std::string_view> ChunkWriter::finish() {
  if (rows_ > rows_in_blocks_) end_block();
  Writer out;
  out.word(head_.owner);
  out.count(head_.source_lists);
  out.spec(head_.spec);
  out.count(head_.spans.size());
  for (int64_t end = 0; const Span& span : head_.spans) {
    out.count(span.first - std::exchange(end, span.end()));
    out.count(span.count);
  }
  out.count(head_.blocks.size());
  for (const BlockEntry& block : head_.blocks) {
    out.count(block.rows.count);
    out.count(block.stored_size);
    out.count(block.raw_size);
    out.word(block.checksum);
  }
  sealed_head_ = seal(kChunkFormat, out.take());
  for (BlockEntry& block : head_.blocks) block.offset += sealed_head_.size();
  return {sealed_head_, body_};
}

namespace {

// A seal says its own size in its first bytes.
std::string read_sealed_head(const File& file) {
  constexpr uint64_t kLongestOpening = 24;
  const uint64_t file_size = file.version().size;
  std::string sealed(std::min(kLongestOpening, file_size), '\0');
  file.read(0, sealed);
  if (!sealed.starts_with(kChunkFormat.magic)) damaged("it does not start as a chunk does");
  Reader opening(std::string_view(sealed).substr(kChunkFormat.magic.size()));
  Writer counts;
  counts.count(opening.count());
  const uint64_t payload_size = opening.index(static_cast<int64_t>(file_size));
  counts.count(payload_size);
  const uint64_t size = kChunkFormat.magic.size() + counts.size() + payload_size + sizeof(uint64_t);
  if (size > file_size) damaged("they end too early");
  sealed.resize(size);
  file.read(0, sealed);
  return sealed;
}

}  // namespace

ChunkHead read_chunk_head(const File& file) {
  const std::string sealed = read_sealed_head(file);
  Reader in(unseal(kChunkFormat, sealed));
  ChunkHead head{in.word(), in.index(), in.spec(), {}, {}};
  int64_t rows = 0;
  head.spans.resize(in.length());
  for (int64_t end = 0; Span & span : head.spans) {
    span.first = end + in.index(INT64_MAX - end);
    span.count = in.index(INT64_MAX - span.first);
    if (span.count == 0) damaged("a span is empty");
    end = span.end();
    rows += span.count;
  }
  uint64_t offset = sealed.size();
  int64_t row = 0;
  head.blocks.resize(in.length());
  for (BlockEntry& block : head.blocks) {
    block = {{row, in.index(kMostRowsInBlock + 1)}, offset, in.count(), in.count(), in.word()};
    if (block.stored_size > file.version().size - offset) damaged("they end too early");
    if (block.rows.count == 0 || block.raw_size < block.stored_size ||
        block.raw_size / kLargestZstdRatio > block.stored_size) {
      damaged("a block has an impossible size");
    }
    row = block.rows.end();
    offset += block.stored_size;
  }
  in.expect_end();
  if (row != rows || offset != file.version().size) damaged("the blocks do not fill the file");
  return head;
}

void Block::load(const File& file, const BlockEntry& entry) {
  rows_.clear();
  if (entry.raw_size > memory_limit()) {
    fail(Code::kResourceExhausted, "a block has {} bytes, more than the memory limit",
         entry.raw_size);
  }
  if (!content_ || content_->size != entry.stored_size) {
    content_ = {};  // Its memory can serve the next.
    content_ = allocate_buffer(entry.stored_size, 1);
  }
  file.read(entry.offset, chars_of(*content_));
  if (hash_bytes(view_of(*content_)) != entry.checksum) {
    damaged(text("the checksum of the block at offset {} does not match", entry.offset));
  }
  if (entry.stored_size < entry.raw_size) content_ = decompress_block(*content_, entry.raw_size);

  Reader in(view_of(*content_));
  rows_.resize(entry.rows.count);
  for (std::string_view& row : rows_) row = in.string();
  in.expect_end();
}

void Block::read(int64_t row, const ElementSpec& spec, std::span<Slot> out) const {
  Reader in(rows_[row]);
  for (size_t i = 0; i < spec.size(); ++i) read_component(in, spec[i], rows_[row].size(), out[i]);
  in.expect_end();
}

}  // namespace feedline::store
