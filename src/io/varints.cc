#include "io/varints.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/protobuf.h"
#include "io/short_varints.h"

namespace feedline {
namespace {

constexpr int kWordBytes = 8;
// A value goes on while this bit of its bytes is set.
constexpr uint64_t kContinuationBits = 0x8080'8080'8080'8080;

// The value of a varint of up to four bytes, given with nothing above it.
int64_t join_groups(uint64_t bytes) {
  bytes = (bytes & 0x007f'007f) | ((bytes & 0x7f00'7f00) >> 1);
  return static_cast<int64_t>((bytes & 0x3fff) | ((bytes & 0x3fff'0000) >> 2));
}

// The bits of `word` up to and including the lowest one of `ends`.
uint64_t up_to_first(uint64_t word, uint64_t ends) { return word & (ends ^ (ends - 1)); }

// Decodes some values from the next eight bytes, and returns how many. `out` has room for eight.
// Masks and padding take the first path. Token ids vary in length at random, so the second has no
// branch on it. Over such lists this is twice as fast as decoding value by value.
int decode_word(const char*& in, const char* end, int64_t* __restrict out) {
  uint64_t word = 0;
  std::memcpy(&word, in, kWordBytes);
  const uint64_t ends = ~word & kContinuationBits;
  if (ends == kContinuationBits) {
    for (int i = 0; i < kWordBytes; ++i) out[i] = static_cast<uint8_t>(word >> (8 * i));
    in += kWordBytes;
    return kWordBytes;
  }
  const uint64_t later_ends = ends & (ends - 1);
  const int first_bits = std::countr_zero(ends) + 1;
  const int both_bits = std::countr_zero(later_ends) + 1;
  if (first_bits <= 32 && both_bits - first_bits <= 32) {
    out[0] = join_groups(up_to_first(word, ends));
    out[1] = join_groups(up_to_first(word, later_ends) >> first_bits);
    in += both_bits / 8;
    return 2;
  }
  out[0] = static_cast<int64_t>(protozero::decode_varint(&in, end));
  return 1;
}

}  // namespace

size_t count_varints(std::string_view packed) {
  return std::ranges::count_if(packed, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
}

size_t decode_varints(std::string_view packed, std::span<int64_t> out) {
  constexpr size_t kFewestForVectors = 16;
  size_t count = out.size() < kFewestForVectors ? 0 : decode_short_varints(packed, out);
  return protobuf::checked([&] {
    const char* in = packed.data();
    const char* const end = in + packed.size();
    while (end - in >= kWordBytes && count + kWordBytes <= out.size()) {
      count += decode_word(in, end, &out[count]);
    }
    for (; in != end; ++count) {
      const auto value = static_cast<int64_t>(protozero::decode_varint(&in, end));
      if (count < out.size()) out[count] = value;
    }
    return count;
  });
}

std::string encode_varints(std::span<const int64_t> values) {
  size_t size = 0;
  for (const int64_t value : values) size += protozero::length_of_varint(value);
  std::string packed(size, '\0');
  char* out = packed.data();
  for (const int64_t value : values) out += protozero::add_varint_to_buffer(out, value);
  return packed;
}

}  // namespace feedline
