#pragma once

#include <cstdint>
#include <string>

#include "feedline/tensor.h"

// Values as text, for error messages.
namespace feedline {

// The value at a row-major index. A string is quoted and escaped, and a long one is cut.
std::string summarize_value(const Tensor& tensor, int64_t index);

// "7", "[1, 2, 3]", or past `most` values "[1, 2, 3, ...] of shape (2, 4)". A negative `most`
// shows all.
std::string summarize_tensor(const Tensor& tensor, int64_t most);

}  // namespace feedline
