#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/loop.h"

namespace feedline {

// Sixteen values of a row. Each eight of them are among the 16 bytes at a `from`.
struct BytePicks {
  static constexpr int64_t kValues = 16;
  static constexpr int64_t kGroup = 8;
  static constexpr int64_t kWindow = 16;
  static constexpr uint32_t kZeros = 0x80808000;

  std::array<uint32_t, kValues> pattern;  // For each value, its place in the window plus kZeros.
  std::array<int64_t, kValues / kGroup> from;
};

struct PickedBytes {
  const uint8_t* row;
  const BytePicks* picks;
};

struct MergedLoops {
  Loop plain = nullptr;
  // If they start from bytes: the same, with a PickedBytes for the first operand.
  Loop picking = nullptr;
};

// One loop that gives the bytes of some in a row, if there is one. Those that merge are an optional
// cast from uint8 to float32, and then one or two of +, -, * and / on float32: what normalises an
// image. Its arithmetic then overlaps with its loads and stores.
//
// Each of `loops` but the first takes the result of the one before as its first operand. The merged
// loop takes the first one's first operand and then the second operands, which must hold no NaN.
// `first_constant` is the first of those, if it is a scalar.
MergedLoops find_merged_loops(std::span<const Loop> loops, std::optional<float> first_constant);

}  // namespace feedline
