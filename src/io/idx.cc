#include "io/idx.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "base/fail.h"
#include "io/file.h"

namespace feedline {
namespace {

// The bytes of a file, inflated if they are gzip.
class Content {
 public:
  explicit Content(std::string stored) : stored_(std::move(stored)), rest_(stored_) {
    if (!rest_.starts_with("\x1f\x8b")) return;
    gzip_ = std::make_unique<inflate_state>();
    isal_inflate_init(gzip_.get());
    gzip_->crc_flag = ISAL_GZIP;
  }

  // Deflate expands by a factor of 1032 at most.
  uint64_t size_bound() const { return stored_.size() * (gzip_ ? 1032 : 1); }

  void read(std::span<char> out) {
    while (!out.empty()) {
      const size_t got = read_some(out);
      if (got == 0) fail(Code::kDataLoss, "the file is cut short");
      out = out.subspan(got);
    }
  }

  void expect_end() {
    std::array<char, 1> extra{};
    if (read_some(extra) > 0) fail(Code::kDataLoss, "the file holds more than its header says");
    if (gzip_ && !inflated_all()) fail(Code::kDataLoss, "the file is cut short");
  }

 private:
  bool inflated_all() const { return gzip_->block_state == ISAL_BLOCK_FINISH; }

  size_t read_some(std::span<char> out) {
    if (!gzip_) {
      const size_t got = rest_.copy(out.data(), out.size());
      rest_.remove_prefix(got);
      return got;
    }
    if (inflated_all()) return 0;
    const auto offered = static_cast<uint32_t>(std::min<size_t>(rest_.size(), INT32_MAX));
    const auto wanted = static_cast<uint32_t>(std::min<size_t>(out.size(), INT32_MAX));
    gzip_->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(rest_.data()));
    gzip_->avail_in = offered;
    gzip_->next_out = reinterpret_cast<uint8_t*>(out.data());
    gzip_->avail_out = wanted;
    if (isal_inflate(gzip_.get()) != ISAL_DECOMP_OK) {
      fail(Code::kDataLoss, "the gzip stream is damaged");
    }
    rest_.remove_prefix(offered - gzip_->avail_in);
    return wanted - gzip_->avail_out;
  }

  std::string stored_;
  std::string_view rest_;
  std::unique_ptr<inflate_state> gzip_;
};

uint32_t read_big_endian(Content& content) {
  std::array<char, 4> bytes{};
  content.read(bytes);
  uint32_t value = 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<uint8_t>(byte);
  return value;
}

Tensor parse(Content& content) {
  constexpr uint32_t kUnsignedBytes = 0x08;
  const uint32_t magic = read_big_endian(content);
  if (magic >> 8 != kUnsignedBytes) fail(Code::kDataLoss, "this is not an IDX file of bytes");
  Shape shape;
  for (uint32_t axis = 0; axis < (magic & 0xff); ++axis) shape.push_back(read_big_endian(content));
  if (static_cast<uint64_t>(shape.num_elements()) > content.size_bound()) {
    fail(Code::kDataLoss, "the file is too short for its shape {}", shape);
  }
  Tensor array(DType::kUInt8, shape);
  content.read({array.mutable_data<char>(), array.byte_size()});
  content.expect_end();
  return array;
}

}  // namespace

Tensor read_idx(const std::string& path) {
  Content content(read_file(path));
  return in_context(text("'{}'", path), [&] { return parse(content); });
}

}  // namespace feedline
