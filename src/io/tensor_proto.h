#pragma once

#include "base/slot.h"
#include "feedline/tensor.h"

// TensorProto, the form in which TensorFlow stores one tensor.
namespace feedline {

// The bytes that TensorFlow would write.
Bytes write_tensor_proto(const Tensor& tensor);

// Throws Code::kInvalidArgument if the message is malformed, or holds another dtype.
void read_tensor_proto(const Bytes& message, DType dtype, Slot& out);

}  // namespace feedline
