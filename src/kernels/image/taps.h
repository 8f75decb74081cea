#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/image/row_loops.h"

// Which inputs make each output, along one axis that is resized from `in` to `out` pixels.
// Coordinates are rounded to float32 where TensorFlow's are: at a sharp edge in a large image,
// exact ones would differ from its results by a hundredth of a level.
namespace feedline::imaging {

enum class ResizeMethod : uint8_t {
  kNearest,
  kBilinear,
  kBicubic,
  kArea,
  kLanczos3,
  kLanczos5,
  kGaussian,
  kMitchellCubic,
};

// The tables here grow with a side, not with the pixels. Float32 also tells the centres of this
// many pixels apart, with bits to spare.
inline constexpr int64_t kLongestResizedSide = int64_t{1} << 21;

// Throws for an unknown name.
ResizeMethod resize_method(std::string_view name);

void find_nearest(int64_t in, int64_t out, std::vector<int64_t>& positions);

// The point that lies `t` of the way from one input to another.
struct Lerp {
  int64_t low;
  int64_t high;
  float t;
};

// For a coordinate within a pixel of the `size` inputs, whose centres are at whole numbers.
Lerp lerp_at(float coordinate, int64_t size);

void find_lerps(int64_t in, int64_t out, std::vector<Lerp>& lerps);

// A window for each output. No window is empty, and all start within the input.
struct Taps {
  std::vector<Window> windows;
  std::vector<float> weights;
};

// How much of each input an output covers. Returns the length of an output, in inputs. Rounding may
// push the last window past the input, whose last pixel then repeats.
float find_coverage(int64_t in, int64_t out, Taps& taps);

// For any method but kNearest. With `antialias`, a filter widens as the image shrinks.
// The windows also end within the input.
void find_taps(ResizeMethod method, bool antialias, int64_t in, int64_t out, Taps& taps);

}  // namespace feedline::imaging
