#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "feedline/dtype.h"

// The inner loops of a warp. Every instruction set gives the same bytes.
namespace feedline::imaging {

// What lies outside an image `abcd`.
enum class FillMode : uint8_t {
  kConstant,  // kkkk abcd kkkk
  kNearest,   // aaaa abcd dddd
  kReflect,   // dcba abcd dcba
  kWrap,      // abcd abcd abcd
};

// Coordinates are whole floats, and pixels are numbered in int32.
inline constexpr int64_t kLongestWarpedSide = int64_t{1} << 21;
inline constexpr int64_t kMostWarpedPixels = INT32_MAX;
// blend_samples() reads and writes up to this many bytes past its last pixel.
inline constexpr int64_t kWarpSlack = 16;

// The path of one output row through the input: pixel i is at `start + i * step`, as (y, x).
struct SampleLine {
  std::array<float, 2> start;
  std::array<float, 2> step;
};

// For each pixel of a row, the numbers of the input pixels around it, and where it is between them.
// Number height * width stands for the constant.
struct Samples {
  std::array<std::vector<int32_t>, 4> corners;  // In reading order.
  std::vector<float> down;
  std::vector<float> across;
};

// Fills `samples`, whose vectors have `width` entries. Unless `blends`, only the first corner is
// set.
void find_samples(const SampleLine& line, int64_t height, int64_t width, FillMode mode, bool blends,
                  Samples& samples);

// `dtype` is uint8, which is rounded, or float32.
void blend_samples(DType dtype, const std::byte* image, int64_t channels, const Samples& samples,
                   std::byte* out);

}  // namespace feedline::imaging
