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

// A window for each output. No window is empty, and all lie within the input.
struct Taps {
  std::vector<Window> windows;
  std::vector<float> weights;
};

// For any method but kNearest. With `antialias`, a filter widens as the image shrinks.
void find_taps(ResizeMethod method, bool antialias, int64_t in, int64_t out, Taps& taps);

}  // namespace feedline::imaging
