#pragma once

#include <cstdint>
#include <utility>

#include "base/tensors.h"
#include "feedline/tensor.h"

namespace feedline {

// Where a computation puts one tensor. A slot is either free, and then reuses its last allocation
// when it can, or reserved: aimed at rows of a batch, so that the result is born in place.
class Slot {
 public:
  const Tensor& value() const { return value_; }

  // Storage for the result, which the caller must fill.
  Tensor& allocate(DType dtype, const Shape& shape) {
    if (value_.dtype_ == dtype && (reserved_ || value_.is_exclusive())) {
      if (value_.shape_ == shape) return value_;
      if (value_.size_ == shape.num_elements()) {
        value_.shape_ = shape;
        return value_;
      }
    }
    clear();
    value_.allocate(dtype, shape);
    return value_;
  }

  // Makes the result `size` values of `source` from `offset` on, seen as `shape`. A reserved slot
  // copies them, and a free one shares them. `source` may be this slot's own value.
  void assign(const Tensor& source, const Shape& shape, int64_t size, int64_t offset) {
    std::byte* first = source.data_ + (offset * size_of(source.dtype_));
    if (reserved_ && value_.size_ == size && value_.dtype_ == source.dtype_) {
      if (first != value_.data_) copy_values(value_.dtype_, value_.data_, first, size);
      value_.shape_ = shape;
    } else {
      view(source, shape, size, first);
      reserved_ = false;
    }
  }
  void assign(const Tensor& source) { assign(source, source.shape_, source.size_, 0); }

  template <class T>
  void assign_scalar(T value) {
    *allocate(kDTypeOf<T>, Shape()).template mutable_data<T>() = std::move(value);
  }

  // Aims the slot at `size` values of `batch` from `offset` on. A result that does not fit there
  // frees the slot again.
  void reserve(Tensor& batch, const Shape& shape, int64_t size, int64_t offset) {
    view(batch, shape, size, batch.data_ + (offset * size_of(batch.dtype_)));
    reserved_ = true;
  }
  bool is_reserved() const { return reserved_; }

  Tensor take() {
    reserved_ = false;
    Tensor taken = std::move(value_);
    value_.size_ = 0;  // NOLINT(bugprone-use-after-move)
    return taken;
  }

  void clear() {
    reserved_ = false;
    value_.buffer_ = {};
  }

  // Lets go of a value that is no longer needed, unless it is small enough to keep for next time.
  void trim() {
    if (value_.byte_size() > kLargestKept || value_.dtype_ == DType::kString) clear();
  }

 private:
  static constexpr size_t kLargestKept = size_t{32} << 10;

  void view(const Tensor& source, const Shape& shape, int64_t size, std::byte* first) {
    value_.shape_ = shape;
    value_.buffer_ = source.buffer_;
    value_.data_ = first;
    value_.size_ = size;
    value_.dtype_ = source.dtype_;
  }

  Tensor value_;
  bool reserved_ = false;
};

}  // namespace feedline
