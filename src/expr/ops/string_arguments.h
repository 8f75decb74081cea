#pragma once

#include <string_view>

#include "expr/ops/arguments.h"

// What the ops on strings share. `what` is the argument's name, for errors.
namespace feedline {

inline void require_strings(DType dtype, std::string_view what = "the input") {
  if (dtype != DType::kString) fail(Code::kWrongType, "{} must be strings, got {}", what, dtype);
}

// For an argument that is usually one string.
inline void require_string(DType dtype, std::string_view what) {
  if (dtype != DType::kString) fail(Code::kWrongType, "{} must be a string, got {}", what, dtype);
}

inline void require_one_string(const TensorSpec& spec, std::string_view what) {
  require_string(spec.dtype, what);
  require_scalar(spec.shape, what);
}

inline std::string_view one_string(const Tensor& tensor, std::string_view what) {
  require_scalar(tensor.shape(), what);
  return tensor.data<Bytes>()->view();
}

// For an op that gives a `dtype` value for each string of its first input.
inline std::vector<ValueInfo> one_for_each_string(const OpUse& use, DType dtype) {
  require_strings(use.dtype(0));
  return one_output(dtype, use.shape(0));
}

}  // namespace feedline
