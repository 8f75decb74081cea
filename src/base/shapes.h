#pragma once

#include <cstdint>

#include "feedline/shape.h"

// Shape rules that hold for partly known shapes too, so that tracing and kernels share them.
namespace feedline {

// Everything known from either shape. They must be compatible.
Shape merge_shapes(const Shape& a, const Shape& b);

// Only what both shapes agree on.
Shape common_shape(const Shape& a, const Shape& b);

// NumPy's broadcasting. Throws if the shapes cannot be broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// An axis in [0, rank), from one that may count from the end. Throws if it is out of range.
int resolve_axis(int64_t axis, int rank);

// The product of dimensions [begin, end) of a static shape.
inline int64_t product_of(const Shape& shape, int begin, int end) {
  int64_t product = 1;
  for (int axis = begin; axis < end; ++axis) product *= shape[axis];
  return product;
}

// Arithmetic on dimensions: unknown if either is, and an error on overflow.
int64_t add_dims(int64_t a, int64_t b);
int64_t multiply_dims(int64_t a, int64_t b);

}  // namespace feedline
