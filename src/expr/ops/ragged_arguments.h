#pragma once

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/ragged.h"

// A ragged tensor is two inputs or outputs in a row: its values, and its int64 row splits.
namespace feedline {

inline void require_int64(DType dtype, std::string_view what) {
  if (dtype != DType::kInt64) fail(Code::kWrongType, "{} must be int64, got {}", what, dtype);
}

// The length of what must be a vector, or Shape::kUnknown.
inline int64_t vector_length(const Shape& shape, std::string_view what) {
  if (!shape.has_rank()) return Shape::kUnknown;
  if (shape.rank() != 1) invalid("{} must be a vector, got shape {}", what, shape);
  return shape[0];
}

// What tracing knows of a ragged input.
struct RaggedInfo {
  TensorSpec item;
  int64_t rows = Shape::kUnknown;

  static RaggedInfo of(const OpUse& use, size_t first = 0) {
    require_int64(use.dtype(first + 1), "row_splits");
    const int64_t splits = vector_length(use.shape(first + 1), "row_splits");
    if (splits == 0) invalid("row_splits must not be empty");
    if (use.shape(first).rank() == 0) invalid("the values of a ragged tensor cannot be a scalar");
    return {{use.dtype(first), use.shape(first).without(0)}, std::max(splits - 1, Shape::kUnknown)};
  }

  std::vector<ValueInfo> outputs() const {
    return {{.spec = {item.dtype, item.shape.with_inserted(0, Shape::kUnknown)}},
            {.spec = {DType::kInt64, {add_dims(rows, 1)}}}};
  }
};

inline Ragged ragged_input(const Call& call, size_t first = 0) {
  return {call.input(first), call.input(first + 1)};
}

}  // namespace feedline
