#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "feedline/tensor.h"

// Kernels that move values of any dtype without looking at them. Each writes to a tensor that the
// caller has allocated, and trusts the caller to have checked shapes and indexes.
namespace feedline {

// Where the values of a box lie in a tensor, counted in values. A stride may be zero or negative.
struct Strides {
  int64_t offset = 0;
  std::array<int64_t, Shape::kMaxRank> steps{};

  static Strides row_major(const Shape& shape);
};

// The one loop behind slicing, flipping, transposing, broadcasting, joining and padding.
// `from` and `to` may be one tensor, if the two boxes do not overlap.
void copy_box(const Shape& box, const Tensor& from, const Strides& from_strides, Tensor& to,
              const Strides& to_strides);

// Fills `out` with the values of `pattern`, again and again.
void fill_repeating(const Tensor& pattern, Tensor& out);

// Zeros, false or empty strings.
void fill_zeros(Tensor& out);

void broadcast_into(const Tensor& in, Tensor& out);

// Axis i of `out` is axis `order[i]` of `in`.
void transpose_into(const Tensor& in, std::span<const int> order, Tensor& out);

// Repeats `in` along each axis. Each dimension of `out` is a multiple of the same one of `in`.
void tile_into(const Tensor& in, Tensor& out);

enum class Padding : uint8_t { kConstant, kReflect, kSymmetric };

// Puts `in` at `corner` in `out`, and fills the rest. `constant` is a scalar.
void pad_into(const Tensor& in, const Shape& corner, Padding mode, const Tensor& constant,
              Tensor& out);

}  // namespace feedline
