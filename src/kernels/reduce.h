#pragma once

#include <cstdint>

#include "feedline/dtype.h"

namespace feedline {

enum class Reduction : uint8_t { kSum, kMean, kProduct, kMin, kMax, kArgMin, kArgMax };

// An array seen as [outer, reduced, inner].
struct ReducedExtent {
  int64_t outer = 1;
  int64_t reduced = 1;
  int64_t inner = 1;
};

// Writes [outer, inner] values of the input's dtype, or of int64 for kArgMin and kArgMax.
// Floats are combined in double and in a fixed order. Ties go to the first, and a NaN wins.
using ReduceLoop = void (*)(const void* in, const ReducedExtent& extent, void* out);

// Null where it is not defined, as for the 16-bit floats. On bool, kMin is "all" and kMax is "any".
ReduceLoop find_reduction(Reduction reduction, DType dtype);

}  // namespace feedline
