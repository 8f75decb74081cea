// The op that gives the first dimension of its inputs, which must all have the same.

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

void count_shared_rows(const Call& call) {
  for (size_t i = 0; i < call.num_inputs(); ++i) {
    const Shape& shape = call.input(i).shape();
    if (shape.rank() == 0) invalid("component {} is a scalar, which has no rows", i);
    if (const int64_t rows = call.input(0).shape()[0]; shape[0] != rows) {
      invalid("component 0 has {} rows, but component {} has {}", rows, i, shape[0]);
    }
  }
  call.output().assign_scalar(call.input(0).shape()[0]);
}

const bool kCountRowsRegistered = register_ops({
    {.name = "count_rows",
     .max_inputs = Op::kAnyNumber,
     .infer = [](const OpUse&) { return one_output(DType::kInt64, Shape()); },
     .prepare = always(count_shared_rows)},
});

}  // namespace
}  // namespace feedline
