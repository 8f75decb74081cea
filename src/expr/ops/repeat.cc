// Ops that give each part of a tensor some number of times, which may be none.

#include <algorithm>
#include <cstring>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

// Sees `in` as [outer, counts.size(), inner], and gives each row of the middle axis that often.
template <class Count>
void repeat_rows(const Tensor& in, std::span<const Count> counts, int64_t inner, Tensor& out) {
  if (out.size() == 0) return;
  const size_t bytes = inner * size_of(in.dtype());
  std::byte* to = out.mutable_data();
  for (const std::byte* from = in.data(); from != in.data() + in.byte_size();) {
    for (const Count count : counts) {
      for (int64_t i = 0; i < count; ++i, to += bytes) copy_values(in.dtype(), to, from, inner);
      from += bytes;
    }
  }
}

// repeat_rows() by a mask, for rows of one number. It writes every value, and moves on only after
// those that are kept, which leaves no branch to mispredict.
template <class T>
void keep_values(const Tensor& in, std::span<const bool> mask, Tensor& out) {
  const T* from = in.data<T>();
  T* to = out.mutable_data<T>();
  for (const T* const end = to + out.size(); to != end; from += mask.size()) {
    for (size_t i = 0; i < mask.size() && to != end; ++i) {
      std::memcpy(to, from + i, sizeof(T));
      to += static_cast<int>(mask[i]);
    }
  }
}

void keep_rows(const Tensor& in, std::span<const bool> mask, int64_t inner, Tensor& out) {
  switch (inner == 1 ? size_of(in.dtype()) : 0) {
    case 1:
      keep_values<uint8_t>(in, mask, out);
      break;
    case 4:
      keep_values<uint32_t>(in, mask, out);
      break;
    case 8:
      keep_values<uint64_t>(in, mask, out);
      break;
    default:
      repeat_rows(in, mask, inner, out);
  }
}

// A scalar counts as a vector. `counts` is int64, or empty if its values are not known.
Shape repeated_shape(const Shape& in, int64_t given_axis, const Shape& counts_shape,
                     const Tensor& counts) {
  if (counts_shape.rank() > 1) {
    invalid("repeats must be a scalar or a vector, got shape {}", counts_shape);
  }
  if (!in.has_rank()) return in;
  Shape out = in.rank() == 0 ? Shape{1} : in;
  const int axis = resolve_axis(given_axis, out.rank());
  const int64_t given = counts_shape.num_elements();
  if (given != 1 && !Shape{given}.is_compatible_with({out[axis]})) {
    invalid("repeats has {} values, but axis {} of shape {} has {}", given, axis, in, out[axis]);
  }
  int64_t total = counts ? 0 : Shape::kUnknown;
  for (int64_t i = 0; counts && i < counts.size(); ++i) {
    const int64_t count = counts.data<int64_t>()[i];
    if (count < 0) invalid("repeats must not be negative, got {}", count);
    total = add_dims(total, count);
  }
  out[axis] = given == 1 && total != 0 ? multiply_dims(out[axis], total) : total;
  return out;
}

std::vector<ValueInfo> infer_repeat(const OpUse& use) {
  if (use.shape(1).num_elements() != 0) require_integers(use.dtype(1), "repeats");
  const Tensor& counts = use.input(1).constant;
  return one_output(use.dtype(0),
                    repeated_shape(use.shape(0), use.attrs.get<int64_t>("axis"), use.shape(1),
                                   counts ? cast_tensor(counts, DType::kInt64) : counts));
}

Kernel prepare_repeat(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    const Tensor& in = call.input(0);
    const Tensor counts = cast_tensor(call.input(1), DType::kInt64);
    const Shape shape = repeated_shape(in.shape(), axis, counts.shape(), counts);
    Tensor& out = call.output().allocate(in.dtype(), shape);
    const int64_t inner = product_of(shape, resolve_axis(axis, shape.rank()) + 1, shape.rank());
    if (counts.size() != 1 || out.size() == 0) {
      repeat_rows(in, counts.values<int64_t>(), inner, out);
      return;
    }
    const Shape box = {in.size() / inner, *counts.data<int64_t>(), inner};
    copy_box(box, in, {.offset = 0, .steps = {inner, 0, 1}}, out, Strides::row_major(box));
  };
}

// The mask covers the axes from `given_axis` on, which become one of `kept` rows.
Shape masked_shape(const Shape& in, const Shape& mask, int64_t given_axis, int64_t kept) {
  if (mask.rank() == 0) invalid("the mask cannot be a scalar");
  if (!in.has_rank() || !mask.has_rank()) return Shape::unknown();
  const int axis = resolve_axis(given_axis, in.rank());
  if (axis + mask.rank() > in.rank() ||
      !mask.is_compatible_with(Shape(std::span(in.begin() + axis, mask.rank())))) {
    invalid("a mask of shape {} does not match shape {} from axis {}", mask, in, axis);
  }
  Shape out = in;
  for (int i = 1; i < mask.rank(); ++i) out = out.without(axis);
  out[axis] = kept;
  return out;
}

int64_t count_kept(const Tensor& mask) { return std::ranges::count(mask.values<bool>(), true); }

std::vector<ValueInfo> infer_boolean_mask(const OpUse& use) {
  if (use.dtype(1) == DType::kString) fail(Code::kWrongType, "the mask cannot be strings");
  const Tensor& mask = use.input(1).constant;
  const int64_t kept = mask ? count_kept(cast_tensor(mask, DType::kBool)) : Shape::kUnknown;
  return one_output(use.dtype(0),
                    masked_shape(use.shape(0), use.shape(1), use.attrs.get<int64_t>("axis"), kept));
}

Kernel prepare_boolean_mask(const OpUse& use) {
  return [axis = use.attrs.get<int64_t>("axis")](const Call& call) {
    const Tensor& in = call.input(0);
    const Tensor mask = cast_tensor(call.input(1), DType::kBool);
    const Shape shape = masked_shape(in.shape(), mask.shape(), axis, count_kept(mask));
    const int64_t inner =
        product_of(shape, resolve_axis(axis, in.shape().rank()) + 1, shape.rank());
    keep_rows(in, mask.values<bool>(), inner, call.output().allocate(in.dtype(), shape));
  };
}

Shape broadcast_target(const Shape& in, const IntList& dims) {
  Shape out = dims.to_shape();
  if (!in.has_rank() || !out.has_rank()) return out;
  const int added = out.rank() - in.rank();
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (added >= 0 && (in[axis] == 1 || in[axis] == Shape::kUnknown)) continue;
    if (added < 0 || !Shape{in[axis]}.is_compatible_with({out[added + axis]})) {
      invalid("cannot broadcast shape {} to {}", in, dims);
    }
    out[added + axis] = in[axis];
  }
  return out;
}

std::vector<ValueInfo> infer_broadcast_to(const OpUse& use) {
  return one_output(use.dtype(0), broadcast_target(use.shape(0), IntList(use.input(1), "shape")));
}

void broadcast_to(const Call& call) {
  const Tensor& in = call.input(0);
  const Shape shape = broadcast_target(in.shape(), IntList(call.input(1), "shape"));
  broadcast_into(in, call.output().allocate(in.dtype(), shape));
}

const bool kRepeatOpsRegistered = register_ops({
    {"repeat", 2, 2, 0, infer_repeat, prepare_repeat},
    {"boolean_mask", 2, 2, 0, infer_boolean_mask, prepare_boolean_mask},
    {"broadcast_to", 2, 2, 0, infer_broadcast_to, always(broadcast_to)},
});

}  // namespace
}  // namespace feedline
