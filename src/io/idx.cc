#include "io/idx.h"

#include <array>
#include <span>

#include "base/fail.h"
#include "io/compression.h"
#include "io/input.h"

namespace feedline {
namespace {

void read_exactly(Input& input, std::span<char> out) {
  while (!out.empty()) {
    const size_t got = input.peek(1).copy(out.data(), out.size());
    if (got == 0) fail(Code::kDataLoss, "the file is cut short");
    input.skip(got);
    out = out.subspan(got);
  }
}

uint32_t read_idx_number(Input& input) {
  std::array<char, 4> bytes{};
  read_exactly(input, bytes);
  uint32_t value = 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<uint8_t>(byte);
  return value;
}

}  // namespace

Tensor read_idx(const std::shared_ptr<const File>& file) {
  constexpr uint32_t kUnsignedBytes = 0x08;
  Input input(file, size_t{256} << 10);
  uint64_t size_bound = file->version().size;
  if (claimed_compression(input.peek(4)) == Compression::kGzip) {
    constexpr uint64_t kGreatestExpansion = 1032;
    size_bound *= kGreatestExpansion;
    input.decode([](StreamPtr stored) { return inflate(std::move(stored), Compression::kGzip); });
  }
  const uint32_t magic = read_idx_number(input);
  if (magic >> 8 != kUnsignedBytes) fail(Code::kDataLoss, "this is not an IDX file of bytes");
  Shape shape;
  for (uint32_t axis = 0; axis < (magic & 0xff); ++axis) shape.push_back(read_idx_number(input));
  if (static_cast<uint64_t>(shape.num_elements()) > size_bound) {
    fail(Code::kDataLoss, "the file is too short for its shape {}", shape);
  }
  Tensor array(DType::kUInt8, shape);
  read_exactly(input, {array.mutable_data<char>(), array.byte_size()});
  if (!input.peek(1).empty()) fail(Code::kDataLoss, "the file holds more than its header says");
  return array;
}

Tensor read_idx(const std::string& path) {
  const std::shared_ptr<const File> file = open_file(path);
  return in_context(text("'{}'", path), [&] { return read_idx(file); });
}

}  // namespace feedline
