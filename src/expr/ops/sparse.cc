// Ops on sparse tensors, each of which is three values: indices, values and dense shape.

#include "kernels/sparse.h"

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

void require_sparse_inputs(const OpUse& use) {
  if (use.dtype(0) != DType::kInt64 || use.dtype(2) != DType::kInt64) {
    fail(Code::kWrongType, "indices and dense_shape must be int64, got {} and {}", use.dtype(0),
         use.dtype(2));
  }
}

Sparse sparse_input(const Call& call) { return {call.input(0), call.input(1), call.input(2)}; }

std::vector<ValueInfo> infer_sparse_to_dense(const OpUse& use) {
  require_sparse_inputs(use);
  if (use.dtype(3) != use.dtype(1)) {
    fail(Code::kWrongType, "default_value must be {}, got {}", use.dtype(1), use.dtype(3));
  }
  require_scalar(use.shape(3), "default_value");
  return one_output(use.dtype(1), IntList(use.input(2), "dense_shape").to_shape());
}

Kernel prepare_sparse_to_dense(const OpUse& use) {
  return [ordered = use.attrs.flag("ordered")](const Call& call) {
    require_scalar(call.input(3).shape(), "default_value");
    sparse_input(call).to_dense(call.input(3), ordered, call.output());
  };
}

Op boxing_op(std::string_view name, int rank, void (*kernel)(const Call&)) {
  const auto infer = [rank](const OpUse& use) {
    require_sparse_inputs(use);
    return one_output(DType::kString, Shape::unknown(rank));
  };
  return {
      .name = name, .min_inputs = 3, .max_inputs = 3, .infer = infer, .prepare = always(kernel)};
}

void box_sparse(const Call& call) { call.output().assign_scalar(sparse_input(call).box()); }

void box_sparse_rows(const Call& call) { sparse_input(call).box_rows(call.output()); }

std::vector<ValueInfo> infer_unbox_sparse(const OpUse& use) {
  const int64_t rank = use.attrs.find_as<int64_t>("rank").value_or(Shape::kUnknown);
  return {{.spec = {DType::kInt64, {Shape::kUnknown, rank}}},
          {.spec = {use.attrs.get<DType>("dtype"), {Shape::kUnknown}}},
          {.spec = {DType::kInt64, {rank}}}};
}

Kernel prepare_unbox_sparse(const OpUse& use) {
  return [dtype = use.attrs.get<DType>("dtype"),
          rank = use.attrs.find_as<int64_t>("rank")](const Call& call) {
    Sparse::unbox(call.input(0), dtype, call.output(0), call.output(1), call.output(2));
    if (const int64_t actual = call.output(2).value().size(); actual != rank.value_or(actual)) {
      invalid("the sparse tensor has rank {}, not {}", actual, *rank);
    }
  };
}

const bool kSparseOpsRegistered = register_ops({
    {.name = "sparse_to_dense",
     .min_inputs = 4,
     .max_inputs = 4,
     .infer = infer_sparse_to_dense,
     .prepare = prepare_sparse_to_dense},
    boxing_op("box_sparse", 0, box_sparse),
    boxing_op("box_sparse_rows", 1, box_sparse_rows),
    {.name = "unbox_sparse", .infer = infer_unbox_sparse, .prepare = prepare_unbox_sparse},
});

}  // namespace
}  // namespace feedline
