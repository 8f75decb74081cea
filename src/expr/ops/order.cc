// Ops that sort, search, or find the distinct values.

#include "kernels/order.h"

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"
#include "kernels/take_rows.h"

namespace feedline {
namespace {

void require_ordered(DType dtype) {
  if (dtype == DType::kString) fail(Code::kWrongType, "it is not defined on string");
}

void require_indexes_fit(int64_t length, DType dtype) {
  if (dtype == DType::kInt32 && length > INT32_MAX) {
    invalid("int32 cannot index {} values", length);
  }
}

// With `k`, only that many are kept.
Shape sorted_shape(Shape shape, int64_t given_axis, const std::optional<IntList>& k) {
  if (k) k->require_size(1);
  if (!shape.has_rank()) return shape;
  const int axis = resolve_axis(given_axis, shape.rank());
  require_indexes_fit(shape[axis], DType::kInt32);
  if (!k) return shape;
  const int64_t kept = k->size() == 1 ? k->to_shape()[0] : Shape::kUnknown;
  if (shape[axis] != Shape::kUnknown && kept > shape[axis]) {
    invalid("k is {}, but axis {} of shape {} has fewer values", kept, axis, shape);
  }
  shape[axis] = kept;
  return shape;
}

std::vector<ValueInfo> infer_sort(const OpUse& use) {
  require_ordered(use.dtype(0));
  std::optional<IntList> k;
  if (use.inputs.size() > 1) k.emplace(use.input(1), "k");
  const Shape shape = sorted_shape(use.shape(0), use.attrs.get<int64_t>("axis"), k);
  return {{.spec = {use.dtype(0), shape}}, {.spec = {DType::kInt32, shape}}};
}

Kernel prepare_sort(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis"),
          descending = use.attrs.flag("descending")](const Call& call) {
    const Tensor& in = call.input(0);
    std::optional<IntList> k;
    if (call.num_inputs() > 1) k.emplace(call.input(1), "k");
    const Shape shape = sorted_shape(in.shape(), axis, k);
    sort_into(in, resolve_axis(axis, shape.rank()), descending,
              call.output(0).allocate(in.dtype(), shape),
              call.output(1).allocate(DType::kInt32, shape));
  };
}

void check_search(const Shape& sorted, const Shape& values, DType index_dtype) {
  if (sorted.rank() == 0 || values.rank() == 0) {
    invalid("both inputs need an axis, got shapes {} and {}", sorted, values);
  }
  if (!sorted.has_rank() || !values.has_rank()) return;
  require_indexes_fit(sorted[sorted.rank() - 1], index_dtype);
  const auto rows = [](const Shape& in) { return Shape{in.without(in.rank() - 1).num_elements()}; };
  if (!rows(sorted).is_compatible_with(rows(values))) {
    invalid("shapes {} and {} must match but for their last axes", sorted, values);
  }
}

std::vector<ValueInfo> infer_searchsorted(const OpUse& use) {
  require_ordered(common_dtype(use));
  const DType dtype = index_dtype_of(use, "indexes");
  check_search(use.shape(0), use.shape(1), dtype);
  return one_output(dtype, use.shape(1));
}

Kernel prepare_searchsorted(const OpUse& use) {
  return
      [dtype = index_dtype_of(use, "indexes"), after = use.attrs.flag("right")](const Call& call) {
        const Tensor& values = call.input(1);
        check_search(call.input(0).shape(), values.shape(), dtype);
        search_sorted(call.input(0), values, after, call.output().allocate(dtype, values.shape()));
      };
}

Shape unique_groups_shape(const Shape& in, DType index_dtype) {
  if (!in.is_compatible_with(Shape::unknown(1))) invalid("x must be a vector, got shape {}", in);
  require_indexes_fit(in.num_elements(), index_dtype);
  return {in.num_elements()};
}

// The outputs are the distinct values, each value's index among them, and their counts.
std::vector<ValueInfo> infer_unique(const OpUse& use) {
  const DType dtype = index_dtype_of(use, "indexes");
  return {{.spec = {use.dtype(0), Shape::unknown(1)}},
          {.spec = {dtype, unique_groups_shape(use.shape(0), dtype)}},
          {.spec = {dtype, Shape::unknown(1)}}};
}

template <class Index>
void count_groups(const Tensor& groups, Tensor& counts) {
  fill_zeros(counts);
  for (const Index group : groups.values<Index>()) ++counts.mutable_data<Index>()[group];
}

Kernel prepare_unique(const OpUse& use) {
  return [dtype = index_dtype_of(use, "indexes")](const Call& call) {
    const Tensor& in = call.input(0);
    Tensor& groups = call.output(1).allocate(dtype, unique_groups_shape(in.shape(), dtype));
    const std::vector<int64_t> firsts = find_distinct(in, groups);
    const Shape shape = {std::ssize(firsts)};
    take_rows(in, firsts, call.output(0).allocate(in.dtype(), shape));
    const auto count = dtype == DType::kInt32 ? count_groups<int32_t> : count_groups<int64_t>;
    count(groups, call.output(2).allocate(dtype, shape));
  };
}

const bool kOrderOpsRegistered = register_ops({
    {.name = "sort", .max_inputs = 2, .infer = infer_sort, .prepare = prepare_sort},
    {.name = "searchsorted",
     .min_inputs = 2,
     .max_inputs = 2,
     .infer = infer_searchsorted,
     .prepare = prepare_searchsorted},
    {.name = "unique", .infer = infer_unique, .prepare = prepare_unique},
});

}  // namespace
}  // namespace feedline
