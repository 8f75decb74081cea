// The op that cuts a tensor along an axis: into "num" equal parts, or into parts of the sizes that
// a second input gives. One of those may be -1, for the rest.

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

using PartSizes = std::vector<int64_t>;

PartSizes equal_parts(int64_t length, int64_t count) {
  if (length == Shape::kUnknown) return PartSizes(count, length);
  if (length % count != 0) invalid("{} values do not make {} equal parts", length, count);
  return PartSizes(count, length / count);
}

PartSizes listed_parts(int64_t length, int64_t count, const ValueInfo& given) {
  require_integers(given.spec.dtype, "the sizes");
  if (!given.spec.shape.is_compatible_with({count})) {
    invalid("expected {} sizes, got shape {}", count, given.spec.shape);
  }
  PartSizes sizes(count, Shape::kUnknown);
  std::optional<int64_t> rest;
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    std::optional<int64_t> size = given.hints.empty() ? std::nullopt : given.hints[i];
    if (given.constant) size = integer_at(given.constant, i);
    if (size == -1 && !rest) {
      rest = i;
      continue;
    }
    if (size.value_or(0) < 0)
      invalid("a size cannot be {}; one at most may be -1", size.value_or(0));
    sizes[i] = size.value_or(Shape::kUnknown);
    total = add_dims(total, sizes[i]);
  }
  if (length == Shape::kUnknown || total == Shape::kUnknown) return sizes;
  if (rest ? total > length : total != length) {
    invalid("the sizes add up to {}, but the axis has {} values", total, length);
  }
  if (rest) sizes[*rest] = length - total;
  return sizes;
}

std::vector<ValueInfo> infer_split(const OpUse& use) {
  const auto count = use.attrs.get<int64_t>("num");
  if (count < 1 || count > Op::kAnyNumber) invalid("there cannot be {} parts", count);
  Shape shape = use.shape(0);
  const auto given_axis = use.attrs.get<int64_t>("axis");
  const int axis = shape.has_rank() ? resolve_axis(given_axis, shape.rank()) : 0;
  const int64_t length = shape.has_rank() ? shape[axis] : Shape::kUnknown;
  const PartSizes sizes = use.inputs.size() > 1 ? listed_parts(length, count, use.input(1))
                                                : equal_parts(length, count);
  std::vector<ValueInfo> outputs;
  for (const int64_t size : sizes) {
    if (shape.has_rank()) shape[axis] = size;
    outputs.push_back({.spec = {use.dtype(0), shape}});
  }
  return outputs;
}

Kernel prepare_split(const OpUse& use) {
  return [given_axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    const Tensor& in = call.input(0);
    Shape shape = in.shape();
    const int axis = resolve_axis(given_axis, shape.rank());
    const auto count = static_cast<int64_t>(call.num_outputs());
    const PartSizes sizes = call.num_inputs() > 1
                                ? listed_parts(shape[axis], count, ValueInfo::of(call.input(1)))
                                : equal_parts(shape[axis], count);
    Strides from = Strides::row_major(shape);
    for (int64_t i = 0; i < count; ++i) {
      shape[axis] = sizes[i];
      copy_box(shape, in, from, call.output(i).allocate(in.dtype(), shape),
               Strides::row_major(shape));
      from.offset += sizes[i] * from.steps[axis];
    }
  };
}

const bool kSplitOpsRegistered = register_ops({
    {.name = "split", .max_inputs = 2, .infer = infer_split, .prepare = prepare_split},
});

}  // namespace
}  // namespace feedline
