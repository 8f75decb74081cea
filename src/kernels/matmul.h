#pragma once

#include <cstdint>

#include "feedline/dtype.h"

namespace feedline {

// A matrix of [rows, depth] times one of [depth, columns].
struct ProductExtent {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

// All three matrices are row-major. Each result is summed in its dtype, from the first product to
// the last, so every instruction set gives the same bytes. Integers wrap around.
using MatmulLoop = void (*)(const void* a, const void* b, const ProductExtent& extent, void* out);

// Null unless the dtype is a number of 32 or 64 bits.
MatmulLoop find_matmul(DType dtype);

}  // namespace feedline
