#include "expr/ops/arguments.h"

#include <algorithm>

namespace feedline {

IntList::IntList(const Tensor& tensor, std::string_view what) : what_(what) {
  resize(tensor.dtype(), tensor.size());
  if (tensor.dtype() == DType::kInt32) {
    std::copy_n(tensor.data<int32_t>(), size_, values_.begin());
  } else {
    for (int i = 0; i < size_; ++i) values_[i] = integer_at(tensor, i);
  }
}

IntList::IntList(const ValueInfo& info, std::string_view what) : values_{}, what_(what) {
  resize(info.spec.dtype, info.spec.shape.num_elements());
  for (int i = 0; const std::optional<int64_t>& hint : hints_of(info)) {
    values_[i] = hint.value_or(0);
    if (!hint) unknown_ |= 1U << i;
    ++i;
  }
}

void IntList::resize(DType dtype, int64_t size) {
  if (size != 0) require_integers(dtype, what_);  // Python's [] is a float tensor.
  if (size > std::ssize(values_)) invalid("{} cannot have {} values", what_, size);
  size_ = static_cast<int>(size);
}

void IntList::require_size(int expected) const {
  if (size_ >= 0 && expected >= 0 && size_ != expected) {
    invalid("{} must have {} values, got {}", what_, expected, *this);
  }
}

Shape IntList::to_shape() const {
  Shape shape = Shape::unknown(size_);
  for (int i = 0; i < size_; ++i) {
    if (!(*this)[i]) continue;
    if (at(i) < 0) invalid("{} must not be negative, got {}", what_, *this);
    shape[i] = at(i);
  }
  return shape;
}

std::string IntList::to_string() const {
  std::vector<std::string> items;
  items.reserve(std::max(size_, 0));
  for (int i = 0; i < size_; ++i) items.push_back((*this)[i] ? std::to_string(at(i)) : "?");
  return text("[{}]", join(items));
}

Hints hints_of(const ValueInfo& info) {
  const int64_t size = info.spec.shape.num_elements();
  if (!is_integer(info.spec.dtype) || size < 0 || size > int64_t{2} * Shape::kMaxRank) return {};
  if (!info.hints.empty()) return info.hints;
  Hints hints(size);
  for (int64_t i = 0; info.constant && i < size; ++i) hints[i] = integer_at(info.constant, i);
  return hints;
}

void require_integers(DType dtype, std::string_view what) {
  if (!is_integer(dtype)) fail(Code::kWrongType, "{} must be integers, got {}", what, dtype);
}

void require_scalar(const Shape& shape, std::string_view what) {
  if (shape.rank() > 0) invalid("{} must be a scalar, got shape {}", what, shape);
}

void require_one_bool(const TensorSpec& spec, std::string_view what) {
  if (spec.dtype != DType::kBool) {
    fail(Code::kWrongType, "{} must be bool, got {}", what, spec.dtype);
  }
  if (spec.shape.is_static() && spec.shape.num_elements() != 1) {
    invalid("{} must be one value, got shape {}", what, spec.shape);
  }
}

DType index_dtype_of(const OpUse& use, std::string_view what) {
  const DType dtype = use.attrs.find_as<DType>("dtype").value_or(DType::kInt32);
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    fail(Code::kWrongType, "{} must be int32 or int64, got {}", what, dtype);
  }
  return dtype;
}

DType common_dtype(const OpUse& use, size_t first, size_t end) {
  for (size_t i = first + 1; i < std::min(end, use.inputs.size()); ++i) {
    if (use.dtype(i) != use.dtype(first)) {
      fail(Code::kWrongType, "the inputs must have one dtype, got {} and {}; use cast",
           use.dtype(first), use.dtype(i));
    }
  }
  return use.dtype(first);
}

}  // namespace feedline
