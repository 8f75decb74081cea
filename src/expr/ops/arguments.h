#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "expr/op.h"

// Checks and readers for the inputs of ops. `what` is the argument's name, for errors.
namespace feedline {

// A few integers, of which tracing may not know the values or even the number: a shape, a list of
// axes, paddings. Shape rules are written once over this, for both infer() and the kernel.
class IntList {
 public:
  // From a scalar, a vector or a matrix of integers, in row-major order.
  IntList(const Tensor& tensor, std::string_view what);
  IntList(const ValueInfo& info, std::string_view what);

  // -1 when unknown.
  int size() const { return size_; }
  std::optional<int64_t> operator[](int i) const {
    return ((unknown_ >> i) & 1U) != 0 ? std::nullopt : std::optional(values_[i]);
  }
  bool is_known() const { return size_ >= 0 && unknown_ == 0; }
  // Of a value that is known.
  int64_t at(int i) const { return values_[i]; }

  // Throws unless there are `expected` values, where both numbers are known.
  void require_size(int expected) const;

  // The values as dimensions. Throws for a negative one.
  Shape to_shape() const;

  std::string to_string() const;

 private:
  void resize(DType dtype, int64_t size);

  std::array<int64_t, size_t{2} * Shape::kMaxRank> values_;
  uint32_t unknown_ = 0;
  int size_ = -1;
  std::string_view what_;
};

// What is known of the values of a small integer tensor. Empty if its size is not known.
Hints hints_of(const ValueInfo& info);

void require_integers(DType dtype, std::string_view what);
void require_scalar(const Shape& shape, std::string_view what);

// Of any rank, so long as it may have one value.
void require_one_bool(const TensorSpec& spec, std::string_view what);

// Attribute "dtype", for results that are indexes or sizes: int32, which is the default, or int64.
DType index_dtype_of(const OpUse& use, std::string_view what);

// The dtype of inputs [first, end). TensorFlow's rule: nothing is converted silently.
DType common_dtype(const OpUse& use, size_t first = 0, size_t end = SIZE_MAX);

inline std::vector<ValueInfo> one_output(DType dtype, const Shape& shape, Hints hints = {}) {
  return {ValueInfo{.spec = {dtype, shape}, .hints = std::move(hints)}};
}

// For an op whose kernel needs no preparing.
inline std::function<Kernel(const OpUse&)> always(void (*kernel)(const Call&)) {
  return [kernel](const OpUse&) { return Kernel(kernel); };
}

}  // namespace feedline
