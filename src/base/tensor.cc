#include "feedline/tensor.h"

#include <limits>

#include "base/buffer.h"
#include "base/dtypes.h"
#include "base/fail.h"
#include "base/tensors.h"

namespace feedline {
namespace {

static_assert(sizeof(Bytes) == size_of(DType::kString));

int64_t checked_size(DType dtype, const Shape& shape) {
  const int64_t size = shape.num_elements();
  if (size < 0) invalid("a tensor needs a full shape, not {}", shape);
  if (size > std::numeric_limits<int64_t>::max() / static_cast<int64_t>(sizeof(Bytes))) {
    fail(Code::kResourceExhausted, "a {} tensor of shape {} is too large", dtype, shape);
  }
  return size;
}

}  // namespace

Bytes::Bytes(std::string_view text) {
  if (text.empty()) return;
  Ref<Buffer> buffer = allocate_buffer(text.size(), 1);
  std::memcpy(buffer->data, text.data(), text.size());
  *this = bytes_of(std::move(buffer));
}

std::string TensorSpec::to_string() const {
  if (!shape.has_rank()) return text("{}[...]", dtype);
  std::vector<std::string> dims;
  for (const int64_t dim : shape) dims.push_back(dim < 0 ? "None" : std::to_string(dim));
  return text("{}[{}]", dtype, join(dims));
}

Tensor::Tensor(DType dtype, const Shape& shape) { allocate(dtype, shape); }

void Tensor::allocate(DType dtype, const Shape& shape) {
  const int64_t size = checked_size(dtype, shape);
  buffer_ =
      dtype == DType::kString ? allocate_strings(size) : allocate_buffer(size * size_of(dtype));
  data_ = buffer_->data;
  size_ = size;
  dtype_ = dtype;
  shape_ = shape;
}

Tensor Tensor::borrow(DType dtype, const Shape& shape, const void* data,
                      std::shared_ptr<const void> owner) {
  if (dtype == DType::kString) fail(Code::kWrongType, "strings cannot be borrowed");
  if (reinterpret_cast<uintptr_t>(data) % size_of(dtype) != 0) {
    invalid("borrowed {} values must be aligned to their size", dtype);
  }
  Tensor tensor;
  tensor.size_ = checked_size(dtype, shape);
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.buffer_ = borrow_buffer(data, tensor.byte_size(), std::move(owner));
  tensor.data_ = tensor.buffer_->data;
  return tensor;
}

size_t Tensor::memory_size() const {
  size_t bytes = byte_size();
  if (dtype_ == DType::kString) {
    for (const Bytes& value : values<Bytes>()) bytes += value.view().size();
  }
  return bytes;
}

Tensor Tensor::reshaped(const Shape& shape) const {
  if (shape.num_elements() != size_) invalid("cannot reshape {} to {}", shape_, shape);
  Tensor view = *this;
  view.shape_ = shape;
  return view;
}

Tensor Tensor::row(int64_t index) const {
  if (shape_.rank() == 0 || index < 0 || index >= shape_[0]) {
    invalid("a tensor of shape {} has no row {}", shape_, index);
  }
  Tensor view = *this;
  view.shape_ = shape_.without(0);
  view.size_ = size_ / shape_[0];
  view.data_ += index * view.byte_size();
  return view;
}

Tensor Tensor::clone() const {
  Tensor copy(dtype_, shape_);
  copy_values(dtype_, copy.data_, data_, size_);
  return copy;
}

void Tensor::require_dtype(DType expected) const {
  if (dtype_ != expected) fail(Code::kWrongType, "the tensor holds {}, not {}", dtype_, expected);
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_ || a.size_ != b.size_) return false;
  if (a.dtype_ == DType::kString) return std::ranges::equal(a.values<Bytes>(), b.values<Bytes>());
  return a.size_ == 0 || std::memcmp(a.data_, b.data_, a.byte_size()) == 0;
}

int64_t integer_at(const Tensor& tensor, int64_t index) {
  return visit_dtype(tensor.dtype(), [&]<class T>() -> int64_t {
    if constexpr (std::is_same_v<T, uint64_t>) {
      return static_cast<int64_t>(std::min<uint64_t>(tensor.data<T>()[index], INT64_MAX));
    } else if constexpr (Integer<T>) {
      return tensor.data<T>()[index];
    } else {
      fail(Code::kWrongType, "expected integers, got {}", tensor.dtype());
    }
  });
}

size_t memory_size(std::span<const Tensor> element) {
  size_t bytes = 0;
  for (const Tensor& component : element) bytes += component.memory_size();
  return bytes;
}

size_t static_byte_size(const ElementSpec& spec) {
  size_t bytes = 0;
  for (const TensorSpec& component : spec) {
    if (!component.shape.is_static() || component.dtype == DType::kString) return 0;
    bytes += static_cast<size_t>(component.shape.num_elements()) * size_of(component.dtype);
  }
  return bytes;
}

ElementSpec spec_of(std::span<const Tensor> element) {
  ElementSpec spec;
  for (const Tensor& component : element) spec.push_back(component.spec());
  return spec;
}

void require_matches(const ElementSpec& spec, std::span<const Tensor> element) {
  if (element.size() != spec.size()) {
    invalid("expected {} components, got {}", spec.size(), element.size());
  }
  for (size_t i = 0; i < spec.size(); ++i) {
    if (!element[i]) invalid("component {} holds no tensor", i);
    if (element[i].dtype() != spec[i].dtype) {
      fail(Code::kWrongType, "component {} must have dtype {}, got {}", i, spec[i].dtype,
           element[i].dtype());
    }
    if (!element[i].shape().is_compatible_with(spec[i].shape)) {
      invalid("component {} must have shape {}, got {}", i, spec[i].shape, element[i].shape());
    }
  }
}

std::string describe(const ElementSpec& spec) { return text("({})", join(spec)); }

}  // namespace feedline
