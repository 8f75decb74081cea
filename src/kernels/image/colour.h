#pragma once

#include <cstdint>

#include "feedline/tensor.h"

namespace feedline::imaging {

// Hue is in turns, so that 0 and 1 are both red.
enum class ColourChange : uint8_t {
  kRgbToHsv,
  kHsvToRgb,
  kRgbToGrey,        // Gives one channel.
  kTurnHue,          // By `amount`, which is finite.
  kScaleSaturation,  // By `amount`.
};

// `in` has three channels last. It and `out` are both float32 or both float64.
// Every instruction set gives the same bytes.
void change_colour(ColourChange change, float amount, const Tensor& in, Tensor& out);

}  // namespace feedline::imaging
