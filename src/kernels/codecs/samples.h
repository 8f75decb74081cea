#pragma once

#include <array>
#include <cstdint>

#include "feedline/tensor.h"

// Conversions between the ways that decoders lay out pixels. They round as TensorFlow's do.
namespace feedline {

// RGBA for each index.
using Palette = std::array<std::array<uint8_t, 4>, 256>;

// Looks up `count` indexes of 1, 2, 4 or 8 bits, packed from the high bit down, and writes the
// first 1, 3 or 4 channels of each.
void look_up_row(const uint8_t* indexes, int bits, int64_t count, const Palette& palette,
                 int channels, uint8_t* out);

// Between any channels and grey, RGB or RGBA, in uint8 or uint16. Alpha is dropped, or is opaque.
// Colours are mixed to grey in linear light, which `gamma` says how to reach.
void convert_channels(const Tensor& in, double gamma, Tensor& out);

// From uint8 or uint16 to the other, or to float32 in [0, 1]. A byte becomes the high byte of a
// uint16. With `repeats_bytes` it is the low one too, and a float is made from that uint16.
void convert_depth(const Tensor& in, bool repeats_bytes, Tensor& out);

}  // namespace feedline
