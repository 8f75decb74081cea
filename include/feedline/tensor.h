#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "feedline/dtype.h"
#include "feedline/export.h"
#include "feedline/ref.h"
#include "feedline/shape.h"

namespace feedline {
namespace detail {

// Memory that tensors and strings share.
struct FEEDLINE_API Buffer : RefCounted {
  std::byte* data = nullptr;
  size_t size = 0;
  bool is_borrowed = false;
};

}  // namespace detail

// One value of a string tensor: immutable bytes, shared when copied.
class FEEDLINE_API Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view text);

  // Not part of the API: bytes that `owner` keeps alive and unchanged.
  Bytes(std::string_view text, detail::Ref<detail::RefCounted> owner)
      : view_(text), owner_(std::move(owner)) {}
  const detail::RefCounted* owner() const { return owner_.get(); }
  detail::RefCounted* detach_owner() { return owner_.detach(); }

  std::string_view view() const { return view_; }

  // `piece` lies within view(). A small one is copied, so that it does not keep the whole alive.
  Bytes part(std::string_view piece) const {
    return piece.size() > view_.size() / 2 ? Bytes(piece, owner_) : Bytes(piece);
  }

  friend bool operator==(const Bytes& a, const Bytes& b) { return a.view_ == b.view_; }

 private:
  std::string_view view_;
  detail::Ref<detail::RefCounted> owner_;
};

// What is known of a tensor before it is computed.
struct FEEDLINE_API TensorSpec {
  DType dtype = DType::kFloat32;
  Shape shape;

  // "float32[32, None]".
  std::string to_string() const;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

// A dense row-major array. Copies share the values. The tensors that an Iterator returns are the
// caller's alone to write to; the arguments of a mapped lambda are not.
class FEEDLINE_API Tensor {
 public:
  // Holds nothing.
  Tensor() = default;

  // Allocates, aligned to 64 bytes. Numbers are left uninitialised, and strings are empty.
  Tensor(DType dtype, const Shape& shape);

  // Views numbers that live elsewhere. They must stay valid and unchanged while `owner` lives.
  static Tensor borrow(DType dtype, const Shape& shape, const void* data,
                       std::shared_ptr<const void> owner);

  template <class T>
  static Tensor scalar(const T& value) {
    Tensor tensor(kDTypeOf<T>, Shape());
    *tensor.mutable_data<T>() = value;
    return tensor;
  }

  // A tensor of rank 1.
  template <class T>
  static Tensor of(const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, {static_cast<int64_t>(values.size())});
    std::copy(values.begin(), values.end(), tensor.mutable_data<T>());
    return tensor;
  }

  explicit operator bool() const { return static_cast<bool>(buffer_); }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  TensorSpec spec() const { return {dtype_, shape_}; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return static_cast<size_t>(size_) * size_of(dtype_); }
  // byte_size(), plus the text of strings.
  size_t memory_size() const;

  // The values. These throw unless T is the dtype's type.
  template <class T>
  std::span<const T> values() const {
    require_dtype(kDTypeOf<T>);
    return {data<T>(), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<T> mutable_values() {
    require_dtype(kDTypeOf<T>);
    return {mutable_data<T>(), static_cast<size_t>(size_)};
  }

  // The address of the first value, with no check of T.
  template <class T = std::byte>
  const T* data() const {
    return reinterpret_cast<const T*>(data_);
  }
  template <class T = std::byte>
  T* mutable_data() {
    return reinterpret_cast<T*>(data_);
  }

  // Views of the same memory. They throw for a size or an index that does not fit.
  Tensor reshaped(const Shape& shape) const;
  Tensor row(int64_t index) const;

  Tensor clone() const;

  // Whether this tensor fills an allocation that nothing else can see.
  bool is_exclusive() const {
    return buffer_ && buffer_->is_unique() && !buffer_->is_borrowed && buffer_->size == byte_size();
  }

  // Equal dtype, shape and bytes. So a NaN equals itself.
  friend FEEDLINE_API bool operator==(const Tensor& a, const Tensor& b);

 private:
  friend class Slot;

  void allocate(DType dtype, const Shape& shape);
  void require_dtype(DType expected) const;

  std::byte* data_ = nullptr;
  detail::Ref<detail::Buffer> buffer_;
  int64_t size_ = 0;
  DType dtype_ = DType::kFloat32;
  Shape shape_;
};

// One element of a dataset: a flat list of components.
using Element = std::vector<Tensor, detail::SmallAllocator<Tensor>>;
using ElementSpec = std::vector<TensorSpec>;

}  // namespace feedline
