#include "kernels/sparse.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/fail.h"
#include "base/wire.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

Shape sparse_shape_of(const Tensor& dense_shape) {
  if (dense_shape.shape().rank() != 1) {
    invalid("dense_shape must be a vector, got shape {}", dense_shape.shape());
  }
  const std::span<const int64_t> dims = dense_shape.values<int64_t>();
  if (std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; })) {
    invalid("dense_shape must not be negative, got [{}]", join(dims));
  }
  return Shape(dims);
}

}  // namespace

Sparse::Sparse(Tensor indices, Tensor values, const Tensor& dense_shape)
    : Sparse(std::move(indices), std::move(values), sparse_shape_of(dense_shape)) {}

Sparse::Sparse(Tensor indices, Tensor values, const Shape& shape)
    : indices_(std::move(indices)), values_(std::move(values)), shape_(shape) {
  if (values_.shape().rank() != 1 || !shape_.is_static() ||
      indices_.spec() != TensorSpec{DType::kInt64, {size(), shape_.rank()}}) {
    invalid("indices {} and values {} do not make a sparse tensor of shape {}", indices_.spec(),
            values_.spec(), shape_);
  }
}

void Sparse::copy_value(int64_t i, Tensor& to, int64_t position) const {
  const size_t width = size_of(values_.dtype());
  copy_values(values_.dtype(), to.mutable_data() + (position * width), values_.data() + (i * width),
              1);
}

void Sparse::to_dense(const Tensor& fill, bool ordered, Slot& out) const {
  Tensor& dense = out.allocate(values_.dtype(), shape_);
  fill_repeating(fill, dense);
  int64_t previous = -1;
  for (int64_t i = 0; i < size(); ++i) {
    int64_t position = 0;
    for (int axis = 0; const int64_t place : index(i)) {
      if (place < 0 || place >= shape_[axis] || dense.size() == 0) {
        invalid("indices[{}] = [{}] lies outside shape {}", i, join(index(i)), shape_);
      }
      position = (position * shape_[axis++]) + place;
    }
    if (ordered && position <= previous) {
      invalid("indices[{}] = [{}] is {}; validate_indices=False allows that", i, join(index(i)),
              position == previous ? "repeated" : "out of order");
    }
    previous = position;
    copy_value(i, dense, position);
  }
}

Bytes Sparse::box() const {
  Writer out;
  out.tensor(indices_);
  out.tensor(values_);
  out.shape(shape_);
  return Bytes(out.take());
}

void Sparse::box_rows(Slot& out) const {
  if (shape_.rank() == 0) invalid("a sparse scalar has no rows");
  const auto row_of = [&](int64_t i) { return index(i)[0]; };
  std::vector<int64_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, row_of);
  for (const int64_t i : order) {
    if (row_of(i) < 0 || row_of(i) >= shape_[0]) {
      invalid("indices[{}] = [{}] lies outside shape {}", i, join(index(i)), shape_);
    }
  }
  const Shape row_shape = shape_.without(0);
  auto* boxes = out.allocate(DType::kString, {shape_[0]}).mutable_data<Bytes>();
  auto next = order.begin();
  for (int64_t row = 0; row < shape_[0]; ++row) {
    const int64_t count = std::ranges::upper_bound(next, order.end(), row, {}, row_of) - next;
    Tensor indices(DType::kInt64, {count, row_shape.rank()});
    Tensor values(values_.dtype(), {count});
    auto* place = indices.mutable_data<int64_t>();
    for (int64_t i = 0; i < count; ++i, ++next) {
      place = std::ranges::copy(index(*next).subspan(1), place).out;
      copy_value(*next, values, i);
    }
    boxes[row] = Sparse(std::move(indices), std::move(values), row_shape).box();
  }
}

Sparse Sparse::from_box(const Bytes& box, DType dtype) {
  Reader in(box.view());
  Tensor indices = in.tensor();
  Tensor values = in.tensor();
  if (values.dtype() != dtype) damaged("a sparse tensor has another dtype");
  return {std::move(indices), std::move(values), in.shape()};
}

void Sparse::unbox(const Tensor& boxes, DType dtype, Slot& indices, Slot& values,
                   Slot& dense_shape) {
  if (boxes.shape().rank() > 1 || boxes.size() == 0) {
    invalid("expected one box or a vector of them, got shape {}", boxes.shape());
  }
  std::vector<Sparse> rows;
  rows.reserve(boxes.size());
  for (const Bytes& box : boxes.values<Bytes>()) rows.push_back(from_box(box, dtype));

  Shape shape = rows[0].shape_;
  int64_t total = 0;
  for (const Sparse& row : rows) {
    if (row.shape_.rank() != shape.rank()) {
      invalid("sparse tensors of shapes {} and {} cannot be batched", rows[0].shape_, row.shape_);
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = std::max(shape[axis], row.shape_[axis]);
    }
    total += row.size();
  }
  const bool is_batch = boxes.shape().rank() == 1;
  if (is_batch) shape = shape.with_inserted(0, boxes.size());

  std::ranges::copy(shape,
                    dense_shape.allocate(DType::kInt64, {shape.rank()}).mutable_data<int64_t>());
  auto* place = indices.allocate(DType::kInt64, {total, shape.rank()}).mutable_data<int64_t>();
  std::byte* next = values.allocate(dtype, {total}).mutable_data();
  for (int64_t r = 0; const Sparse& row : rows) {
    for (int64_t i = 0; i < row.size(); ++i) {
      if (is_batch) *place++ = r;
      for (const int64_t coordinate : row.index(i)) *place++ = coordinate;
    }
    copy_values(dtype, next, row.values_.data(), row.size());
    next += row.values_.byte_size();
    ++r;
  }
}

}  // namespace feedline
