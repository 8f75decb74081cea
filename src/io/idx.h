#pragma once

#include <string>

#include "feedline/tensor.h"

namespace feedline {

// The uint8 array in an IDX file, the format of MNIST. Gzip is told by content.
Tensor read_idx(const std::string& path);

}  // namespace feedline
