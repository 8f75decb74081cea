#pragma once

#include <span>

#include "base/slot.h"
#include "feedline/tensor.h"

namespace feedline {

// The three components of a sparse tensor, whose shapes agree.
class Sparse {
 public:
  // Throws unless they are int64[n, rank], any[n] and int64[rank], with no negative dimension.
  Sparse(Tensor indices, Tensor values, const Tensor& dense_shape);

  // `fill` is a scalar. Throws for an index out of bounds, and if `ordered` for one that does not
  // come after the one before it. Otherwise the last of equal indices counts.
  void to_dense(const Tensor& fill, bool ordered, Slot& out) const;

  // A box is a sparse tensor as one string. Any stage can stack or split those, at a cost in
  // proportion to the values that are there, which padding to the fullest row would not have.
  Bytes box() const;
  // A box for each row of the first axis.
  void box_rows(Slot& out) const;

  // The inverse of box() for a scalar. The boxes of a vector become the rows of a new first axis,
  // and each other axis is as long as in the longest.
  static void unbox(const Tensor& boxes, DType dtype, Slot& indices, Slot& values,
                    Slot& dense_shape);

 private:
  Sparse(Tensor indices, Tensor values, const Shape& shape);
  static Sparse from_box(const Bytes& box, DType dtype);

  int64_t size() const { return values_.size(); }
  std::span<const int64_t> index(int64_t i) const {
    return {indices_.data<int64_t>() + (i * shape_.rank()), static_cast<size_t>(shape_.rank())};
  }
  void copy_value(int64_t i, Tensor& to, int64_t position) const;

  Tensor indices_;
  Tensor values_;
  Shape shape_;
};

}  // namespace feedline
