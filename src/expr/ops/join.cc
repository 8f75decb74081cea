// Ops that join tensors along an axis, or take one apart.

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

Shape concatenated(const Shape& a, const Shape& b, int64_t axis) {
  if (!a.has_rank() && !b.has_rank()) return a;
  Shape left = a.has_rank() ? a : Shape::unknown(b.rank());
  Shape right = b.has_rank() ? b : Shape::unknown(a.rank());
  const int joined = resolve_axis(axis, left.rank());
  if (left.rank() != right.rank() ||
      !left.without(joined).is_compatible_with(right.without(joined))) {
    invalid("shapes {} and {} must match but for axis {}", a, b, axis);
  }
  left[joined] = right[joined] = add_dims(left[joined], right[joined]);
  return merge_shapes(left, right);
}

Shape alike(const Shape& a, const Shape& b) {
  if (!a.is_compatible_with(b)) invalid("shapes {} and {} must match", a, b);
  return merge_shapes(a, b);
}

// Joining along the first axis lists the inputs' values one after another. `each` is the shape
// of an input whose own is not static.
Hints joined_hints(const OpUse& use, const Shape& shape, int64_t axis,
                   const Shape& each = Shape::unknown()) {
  Hints hints;
  if (!shape.is_static() || resolve_axis(axis, shape.rank()) != 0) return hints;
  for (const ValueInfo* input : use.inputs) {
    const Hints own = input->spec.shape.is_static() ? hints_of(*input)
                                                    : hints_of({.spec = {input->spec.dtype, each}});
    for (const auto& hint : own) hints.push_back(hint);
  }
  return std::ssize(hints) == shape.num_elements() ? hints : Hints();
}

// Seen from `axis`, every tensor is a matrix with the same number of rows.
void join_rows(const Call& call, const Shape& shape, int axis) {
  Tensor& out = call.output().allocate(call.input(0).dtype(), shape);
  if (out.size() == 0) return;
  const int64_t rows = product_of(shape, 0, axis);
  Strides to{.offset = 0, .steps = {out.size() / rows, 1}};
  for (size_t i = 0; i < call.num_inputs(); ++i) {
    const Tensor& part = call.input(i);
    const int64_t width = part.size() / rows;
    if (rows == 1) {
      copy_values(out.dtype(), out.mutable_data() + (to.offset * size_of(out.dtype())), part.data(),
                  width);
    } else {
      copy_box({rows, width}, part, {.offset = 0, .steps = {width, 1}}, out, to);
    }
    to.offset += width;
  }
}

std::vector<ValueInfo> infer_concat(const OpUse& use) {
  const auto axis = use.attrs.get<int64_t>("axis");
  Shape shape = use.shape(0);
  for (size_t i = 1; i < use.inputs.size(); ++i) shape = concatenated(shape, use.shape(i), axis);
  return one_output(common_dtype(use), shape, joined_hints(use, shape, axis));
}

Kernel prepare_concat(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    Shape shape = call.input(0).shape();
    for (size_t i = 1; i < call.num_inputs(); ++i) {
      shape = concatenated(shape, call.input(i).shape(), axis);
    }
    join_rows(call, shape, resolve_axis(axis, shape.rank()));
  };
}

std::vector<ValueInfo> infer_stack(const OpUse& use) {
  const auto axis = use.attrs.get<int64_t>("axis");
  Shape shape = Shape::unknown();
  for (const ValueInfo* input : use.inputs) shape = alike(shape, input->spec.shape);
  const Shape each = shape;
  if (shape.has_rank()) {
    shape = shape.with_inserted(resolve_axis(axis, shape.rank() + 1), std::ssize(use.inputs));
  }
  return one_output(common_dtype(use), shape, joined_hints(use, shape, axis, each));
}

Kernel prepare_stack(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis"), count = std::ssize(use.inputs)](const Call& call) {
    const Shape& each = call.input(0).shape();
    for (size_t i = 1; i < call.num_inputs(); ++i) {
      if (call.input(i).shape() != each) alike(each, call.input(i).shape());
    }
    const int added = resolve_axis(axis, each.rank() + 1);
    join_rows(call, each.with_inserted(added, count), added);
  };
}

Shape unstacked(const Shape& in, int64_t axis, int64_t count) {
  if (!in.has_rank()) return in;
  const int split = resolve_axis(axis, in.rank());
  if (in[split] != count && in[split] != Shape::kUnknown) {
    invalid("axis {} of shape {} does not have {} values", axis, in, count);
  }
  return in.without(split);
}

std::vector<ValueInfo> infer_unstack(const OpUse& use) {
  const auto count = use.attrs.get<int64_t>("num");
  if (count < 0 || count > Op::kAnyNumber) invalid("num cannot be {}", count);
  const Shape shape = unstacked(use.shape(0), use.attrs.get<int64_t>("axis"), count);
  std::vector<ValueInfo> outputs(count, {.spec = {use.dtype(0), shape}});
  if (shape.rank() == 0) {
    for (size_t i = 0; const auto& hint : use.input(0).hints) outputs[i++].hints = {hint};
  }
  return outputs;
}

Kernel prepare_unstack(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    const Tensor& in = call.input(0);
    const auto count = static_cast<int64_t>(call.num_outputs());
    const Shape shape = unstacked(in.shape(), axis, count);
    const int split = resolve_axis(axis, in.shape().rank());
    const Shape box = {product_of(shape, 0, split), product_of(shape, split, shape.rank())};
    for (int64_t i = 0; i < count; ++i) {
      copy_box(box, in, {.offset = i * box[1], .steps = {count * box[1], 1}},
               call.output(i).allocate(in.dtype(), shape), Strides::row_major(box));
    }
  };
}

const bool kJoinOpsRegistered = register_ops({
    {.name = "concat",
     .max_inputs = Op::kAnyNumber,
     .infer = infer_concat,
     .prepare = prepare_concat},
    {.name = "stack", .max_inputs = Op::kAnyNumber, .infer = infer_stack, .prepare = prepare_stack},
    {.name = "unstack", .infer = infer_unstack, .prepare = prepare_unstack},
});

}  // namespace
}  // namespace feedline
