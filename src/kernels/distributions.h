#pragma once

#include <cstdint>

#include "base/random.h"
#include "feedline/tensor.h"

// Fills a tensor with draws. Value i depends only on the stream and on i.
namespace feedline {

// Floats in [0, 1). A float32 tensor may ask for fewer bits, so that a 16-bit float holds it
// exactly.
void fill_uniform(const RandomStream& stream, int precision_bits, Tensor& out);

// Int32 or int64 in [low, high), which must not be empty.
void fill_integers(const RandomStream& stream, int64_t low, int64_t high, Tensor& out);

// Float32 or float64 with mean 0 and standard deviation 1.
void fill_normal(const RandomStream& stream, Tensor& out);

}  // namespace feedline
