#pragma once

#include <array>
#include <span>

#include "base/slot.h"
#include "kernels/image/warp_loops.h"

namespace feedline::imaging {

// What is done to an image about its centre, in this order. All are finite, and pairs are (y, x).
struct Motion {
  float scale = 1;                   // Positive.
  std::array<float, 2> shear{};      // First x += shear[1] * y, and then y += shear[0] * x.
  float angle = 0;                   // Counter-clockwise, in radians.
  std::array<float, 2> translate{};  // In pixels.
};

struct WarpStyle {
  bool blends = true;  // Bilinear, in float32; else the nearest pixel.
  FillMode fill_mode = FillMode::kConstant;
};

// `images` is one image or a batch, within the limits of warp_loops.h, and has a motion for each.
// `fill` is a scalar of its dtype. The result has its dtype and shape; integers are rounded.
void warp(const Tensor& images, std::span<const Motion> motions, const WarpStyle& style,
          const Tensor& fill, Slot& out);

}  // namespace feedline::imaging
