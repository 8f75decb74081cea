#pragma once

#include <string>

#include "feedline/tensor.h"
#include "io/file.h"

namespace feedline {

// The uint8 array in an IDX file, the format of MNIST. Gzip is told by content.
Tensor read_idx(const std::string& path);
Tensor read_idx(const std::shared_ptr<const File>& file);

}  // namespace feedline
