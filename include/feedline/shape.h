#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "feedline/export.h"

namespace feedline {

// The dimensions of a tensor. In a TensorSpec, some dimensions or the rank itself may be unknown.
// A plain value that never allocates.
class FEEDLINE_API Shape {
 public:
  static constexpr int kMaxRank = 8;
  static constexpr int64_t kUnknown = -1;

  // The shape of a scalar.
  Shape() = default;
  // These throw for a dimension below kUnknown, or for more than kMaxRank dimensions.
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims);

  // `rank` unknown dimensions. With no rank, or a negative one, the rank is unknown too.
  static Shape unknown(int64_t rank = -1);

  bool has_rank() const { return rank_ >= 0; }
  // -1 when unknown.
  int rank() const { return rank_; }
  bool is_static() const;

  int64_t operator[](int axis) const {
    assert(axis >= 0 && axis < rank_);
    return dims_[axis];
  }
  int64_t& operator[](int axis) {
    assert(axis >= 0 && axis < rank_);
    return dims_[axis];
  }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + (rank_ > 0 ? rank_ : 0); }

  void push_back(int64_t dim);

  // The product of the dimensions, or kUnknown. Throws if it overflows.
  int64_t num_elements() const;

  // Copies with one dimension more or fewer. An unknown rank stays unknown.
  Shape with_inserted(int axis, int64_t dim) const;
  Shape without(int axis) const;

  // Whether some tensor could have both shapes.
  bool is_compatible_with(const Shape& other) const;

  // As Python prints it: "(32, None)".
  std::string to_string() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis) {
      if (a.dims_[axis] != b.dims_[axis]) return false;
    }
    return true;
  }

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

}  // namespace feedline
