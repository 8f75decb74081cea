// Ops that take or give indexes.

#include <algorithm>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

// Calls `body(values)` with the indexes as a span of int32 or of int64.
template <class Body>
void with_indexes(const Tensor& indexes, const Body& body) {
  if (indexes.dtype() == DType::kInt32) {
    body(indexes.values<int32_t>());
  } else {
    const Tensor wide = cast_tensor(indexes, DType::kInt64);
    body(wide.values<int64_t>());
  }
}

class Gather {
 public:
  explicit Gather(const Attrs& attrs)
      : axis_(attrs.find_as<int64_t>("axis")),
        batch_dims_(attrs.find_as<int64_t>("batch_dims").value_or(0)) {}

  struct Layout {
    Shape shape;
    int batch_dims = 0;
    int axis = 0;
  };

  Layout layout(const Shape& params, const Shape& indices) const {
    if (!params.has_rank() || !indices.has_rank()) return {Shape::unknown()};
    const int64_t batch_dims = batch_dims_ < 0 ? batch_dims_ + indices.rank() : batch_dims_;
    const int axis = resolve_axis(axis_.value_or(batch_dims), params.rank());
    if (batch_dims < 0 || batch_dims > indices.rank() || batch_dims > axis) {
      invalid("batch_dims {} does not fit indices of shape {} and axis {}", batch_dims_, indices,
              axis);
    }
    Layout out{Shape(), static_cast<int>(batch_dims), axis};
    for (int i = 0; i < axis; ++i) {
      if (i < batch_dims && !Shape{params[i]}.is_compatible_with({indices[i]})) {
        invalid("shapes {} and {} differ in batch axis {}", params, indices, i);
      }
      out.shape.push_back(i < batch_dims ? std::max(params[i], indices[i]) : params[i]);
    }
    for (int i = out.batch_dims; i < indices.rank(); ++i) out.shape.push_back(indices[i]);
    for (int i = axis + 1; i < params.rank(); ++i) out.shape.push_back(params[i]);
    return out;
  }

  void operator()(const Call& call) const {
    const Tensor& params = call.input(0);
    const Shape& shape = params.shape();
    const Layout plan = layout(shape, call.input(1).shape());
    Tensor& out = call.output().allocate(params.dtype(), plan.shape);
    if (out.size() == 0) return;
    const int64_t batches = product_of(shape, 0, plan.batch_dims);
    const int64_t outer = product_of(shape, plan.batch_dims, plan.axis);
    const int64_t choices = shape[plan.axis];
    const int64_t inner = product_of(shape, plan.axis + 1, shape.rank());
    const size_t run = inner * size_of(params.dtype());
    with_indexes(call.input(1), [&](auto indexes) {
      const size_t per_batch = indexes.size() / batches;
      std::byte* to = out.mutable_data();
      for (int64_t block = 0; block < batches * outer; ++block) {
        const std::byte* from = params.data() + (block * choices * run);
        for (const int64_t index : indexes.subspan(block / outer * per_batch, per_batch)) {
          if (index < 0 || index >= choices) invalid("index {} is not in [0, {})", index, choices);
          copy_values(params.dtype(), to, from + (index * run), inner);
          to += run;
        }
      }
    });
  }

 private:
  std::optional<int64_t> axis_;
  int64_t batch_dims_;
};

std::vector<ValueInfo> infer_gather(const OpUse& use) {
  if (use.shape(1).num_elements() != 0) require_integers(use.dtype(1), "indices");
  return one_output(use.dtype(0), Gather(use.attrs).layout(use.shape(0), use.shape(1)).shape);
}

// The inputs are indices, depth, on_value and off_value.
Shape one_hot_shape(const Shape& indices, const IntList& depth, int64_t axis) {
  depth.require_size(1);
  if (!indices.has_rank()) return indices;
  return indices.with_inserted(resolve_axis(axis, indices.rank() + 1),
                               depth.size() == 1 ? depth.to_shape()[0] : Shape::kUnknown);
}

std::vector<ValueInfo> infer_one_hot(const OpUse& use) {
  require_integers(use.dtype(0), "indices");
  require_scalar(use.shape(2), "on_value");
  require_scalar(use.shape(3), "off_value");
  return one_output(
      common_dtype(use, 2),
      one_hot_shape(use.shape(0), IntList(use.input(1), "depth"), use.attrs.get<int64_t>("axis")));
}

Kernel prepare_one_hot(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    const Tensor& on = call.input(2);
    require_scalar(on.shape(), "on_value");
    require_scalar(call.input(3).shape(), "off_value");
    const Shape shape = one_hot_shape(call.input(0).shape(), IntList(call.input(1), "depth"), axis);
    Tensor& out = call.output().allocate(on.dtype(), shape);
    fill_repeating(call.input(3), out);
    const int added = resolve_axis(axis, shape.rank());
    const int64_t depth = shape[added];
    const int64_t inner = product_of(shape, added + 1, shape.rank());
    with_indexes(call.input(0), [&](auto indexes) {
      for (int64_t i = 0; i < std::ssize(indexes); ++i) {
        if (indexes[i] < 0 || indexes[i] >= depth) continue;
        const int64_t hot = (((i / inner * depth) + indexes[i]) * inner) + (i % inner);
        copy_values(on.dtype(), out.mutable_data() + (hot * size_of(on.dtype())), on.data(), 1);
      }
    });
  };
}

std::vector<ValueInfo> infer_argwhere(const OpUse& use) {
  if (use.dtype(0) == DType::kString) fail(Code::kWrongType, "it is not defined on string");
  return one_output(DType::kInt64, {Shape::kUnknown, use.shape(0).rank()});
}

// The coordinates of the values that are not zero, one row for each.
void argwhere(const Call& call) {
  const Tensor mask = cast_tensor(call.input(0), DType::kBool);
  const Shape& shape = mask.shape();
  const auto found = std::ranges::count(mask.values<bool>(), true);
  auto* row = call.output().allocate(DType::kInt64, {found, shape.rank()}).mutable_data<int64_t>();
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (!mask.data<bool>()[i]) continue;
    int64_t rest = i;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      row[axis] = rest % shape[axis];
      rest /= shape[axis];
    }
    row += shape.rank();
  }
}

const bool kGatherOpsRegistered = register_ops({
    {
        .name = "gather",
        .min_inputs = 2,
        .max_inputs = 2,
        .infer = infer_gather,
        .prepare = [](const OpUse& use) -> Kernel { return Gather(use.attrs); },
    },
    {
        .name = "one_hot",
        .min_inputs = 4,
        .max_inputs = 4,
        .infer = infer_one_hot,
        .prepare = prepare_one_hot,
    },
    {.name = "argwhere", .infer = infer_argwhere, .prepare = always(argwhere)},
});

}  // namespace
}  // namespace feedline
