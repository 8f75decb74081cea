#pragma once

#include <cstdint>
#include <span>

#include "base/tensors.h"

namespace feedline {

// Sees `out` as one row for each of `rows`, and `in` as rows of that size, and copies the named
// ones. It trusts the caller to have checked them.
inline void take_rows(const Tensor& in, std::span<const int64_t> rows, Tensor& out) {
  if (out.size() == 0) return;
  const int64_t size = out.size() / std::ssize(rows);
  const size_t bytes = size * size_of(in.dtype());
  for (size_t i = 0; i < rows.size(); ++i) {
    copy_values(in.dtype(), out.mutable_data() + (i * bytes), in.data() + (rows[i] * bytes), size);
  }
}

}  // namespace feedline
