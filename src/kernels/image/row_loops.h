#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "feedline/dtype.h"

// The inner loops of gathering and resizing. Every instruction set gives the same bytes.
// Where a loop takes a dtype, that of its input, it is uint8 or float32.
namespace feedline::imaging {

// Sets 16 bytes at `to` from among the 16 at `from`.
struct ByteShuffle {
  static constexpr int64_t kSize = 16;

  std::array<uint8_t, kSize> pattern;
  int64_t from;
  int64_t to;
};

// Runs them in order, so each may overwrite the end of the one before.
void shuffle_bytes(std::span<const ByteShuffle> shuffles, const std::byte* from, std::byte* to);

// out = a + (b - a) * t, where `pairs` holds every a and then every b.
void lerp_pairs(DType dtype, const std::byte* pairs, std::span<const float> t, float* out);

// Eight values of lerp_pairs(), taken straight from a row of bytes. Each four of them have their
// pairs among the 16 bytes at a `from`.
struct alignas(32) ByteLerps {
  static constexpr int64_t kValues = 8;
  static constexpr int64_t kGroup = 4;
  static constexpr uint8_t kZero = 0x80;

  // For each value: the place of its a, kZero, the place of its b, and kZero.
  std::array<uint8_t, 4 * kValues> pattern;
  std::array<float, kValues> t;
  std::array<int64_t, kValues / kGroup> from;
};

void lerp_bytes(std::span<const ByteLerps> blocks, const std::byte* row, float* out);

// out = a + (b - a) * t.
void lerp_rows(const float* a, const float* b, float t, std::span<float> out);

// The sum of each row times its weight, in order.
void weigh_rows(DType dtype, std::span<const std::byte* const> rows, const float* weights,
                std::span<float> out);

// The neighbouring inputs that make one output, and where their weights start in a list.
struct Window {
  int64_t first;
  int64_t count;
  int64_t weights;
};

// weigh_columns() makes this many rows at once, and may read this far past the end of each.
inline constexpr size_t kRowsAtOnce = 4;
inline constexpr int64_t kColumnSlack = 3;

// In each row, output pixel x is the weighted sum of the pixels in windows[x].
void weigh_columns(const std::array<const float*, kRowsAtOnce>& in, int64_t channels,
                   std::span<const Window> windows, const float* weights,
                   const std::array<float*, kRowsAtOnce>& out);

}  // namespace feedline::imaging
