#include "feedline/shape.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shapes.h"

namespace feedline {

Shape::Shape(std::span<const int64_t> dims) {
  for (const int64_t dim : dims) push_back(dim);
}

Shape Shape::unknown(int64_t rank) {
  Shape shape;
  if (rank < 0) shape.rank_ = -1;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(kUnknown);
  return shape;
}

bool Shape::is_static() const { return has_rank() && std::ranges::find(*this, kUnknown) == end(); }

void Shape::push_back(int64_t dim) {
  assert(has_rank());
  if (dim < kUnknown) invalid("a dimension cannot be {}", dim);
  if (rank_ == kMaxRank) invalid("a tensor can have at most {} dimensions", kMaxRank);
  dims_[rank_++] = dim;
}

int64_t Shape::num_elements() const {
  if (!has_rank()) return kUnknown;
  // Zeros are left out of the check, so that no partial product of a valid shape overflows.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t dim : *this) {
    if (dim == kUnknown) return kUnknown;
    if (dim == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, dim, &product)) {
      fail(Code::kResourceExhausted, "shape {} has too many elements", *this);
    }
  }
  return empty ? 0 : product;
}

Shape Shape::with_inserted(int axis, int64_t dim) const {
  if (!has_rank()) return *this;
  Shape result = *this;
  result.push_back(dim);
  for (int i = rank_; i > axis; --i) result.dims_[i] = dims_[i - 1];
  result.dims_[axis] = dim;
  return result;
}

Shape Shape::without(int axis) const {
  if (!has_rank()) return *this;
  Shape result = *this;
  for (int i = axis + 1; i < rank_; ++i) result.dims_[i - 1] = dims_[i];
  --result.rank_;
  return result;
}

bool Shape::is_compatible_with(const Shape& other) const {
  if (!has_rank() || !other.has_rank()) return true;
  return std::ranges::equal(
      *this, other, [](int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; });
}

std::string Shape::to_string() const {
  if (!has_rank()) return "<unknown>";
  std::string result = "(";
  for (int axis = 0; axis < rank_; ++axis) {
    if (axis > 0) result += ", ";
    result += dims_[axis] == kUnknown ? "None" : std::to_string(dims_[axis]);
  }
  return result + (rank_ == 1 ? ",)" : ")");
}

Shape merge_shapes(const Shape& a, const Shape& b) {
  assert(a.is_compatible_with(b));
  if (!a.has_rank()) return b;
  Shape merged = a;
  for (int axis = 0; axis < b.rank(); ++axis) merged[axis] = std::max(a[axis], b[axis]);
  return merged;
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return Shape::unknown();
  Shape common = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) common[axis] = Shape::kUnknown;
  }
  return common;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  const int offset = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& dim = result[offset + axis];
    const int64_t other = shorter[axis];
    if (other == 1 || other == dim) continue;
    if (dim == 1 || dim == Shape::kUnknown) {
      dim = other;
    } else if (other != Shape::kUnknown) {
      invalid("shapes {} and {} cannot be broadcast together", a, b);
    }
  }
  return result;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) invalid("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int64_t add_dims(int64_t a, int64_t b) {
  if (a == Shape::kUnknown || b == Shape::kUnknown) return Shape::kUnknown;
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Code::kResourceExhausted, "a dimension of {} + {} is too large", a, b);
  }
  return sum;
}

int64_t multiply_dims(int64_t a, int64_t b) { return Shape{a, b}.num_elements(); }

}  // namespace feedline
