// Ops that reverse or rotate the order along some axes.

#include <bitset>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/picture_step.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

using ReversedAxes = std::bitset<Shape::kMaxRank>;

// As many as are known.
ReversedAxes reversed_axes(const Shape& shape, const IntList& axes) {
  ReversedAxes found;
  for (int i = 0; shape.has_rank() && i < axes.size(); ++i) {
    if (!axes[i]) continue;
    const int axis = resolve_axis(axes.at(i), shape.rank());
    if (found[axis]) invalid("axis {} is named twice", axis);
    found.set(axis);
  }
  return found;
}

std::vector<ValueInfo> infer_reverse(const OpUse& use) {
  reversed_axes(use.shape(0), IntList(use.input(1), "axis"));
  return one_output(use.dtype(0), use.shape(0));
}

void reverse_axes(const Call& call) {
  const Tensor& in = call.input(0);
  const Shape& shape = in.shape();
  const ReversedAxes axes = reversed_axes(shape, IntList(call.input(1), "axis"));
  Strides from = Strides::row_major(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes[axis]) continue;
    from.offset += (shape[axis] - 1) * from.steps[axis];
    from.steps[axis] *= -1;
  }
  copy_box(shape, in, from, call.output().allocate(in.dtype(), shape), Strides::row_major(shape));
}

PictureStep reverse_axes_step(const OpUse& /*use*/) {
  return [](imaging::Picture& picture, const Call& call) {
    const ReversedAxes axes = reversed_axes(picture.shape(), IntList(call.input(1), "axis"));
    for (int axis = 0; axis < picture.shape().rank(); ++axis) {
      if (axes[axis]) picture.reverse(axis);
    }
  };
}

// How far each axis turns, in [0, size). The shifts of an axis that is named twice add up.
std::array<int64_t, Shape::kMaxRank> roll_amounts(const Shape& shape, const IntList& shifts,
                                                  const IntList& axes) {
  shifts.require_size(axes.size());
  std::array<int64_t, Shape::kMaxRank> amounts{};
  for (int i = 0; shape.has_rank() && axes.is_known() && i < axes.size(); ++i) {
    const int axis = resolve_axis(axes.at(i), shape.rank());
    const __int128_t size = shape[axis];
    if (size <= 0 || !shifts.is_known()) continue;
    amounts[axis] = static_cast<int64_t>((amounts[axis] + (shifts.at(i) % size) + size) % size);
  }
  return amounts;
}

std::vector<ValueInfo> infer_roll(const OpUse& use) {
  roll_amounts(use.shape(0), IntList(use.input(1), "shift"), IntList(use.input(2), "axis"));
  return one_output(use.dtype(0), use.shape(0));
}

// Each axis falls into a part that moves up and one that wraps around. That cuts the tensor into
// boxes, one for each set of axes on which it wraps.
void roll_axes(const Call& call) {
  const Tensor& in = call.input(0);
  const Shape& shape = in.shape();
  const auto amounts =
      roll_amounts(shape, IntList(call.input(1), "shift"), IntList(call.input(2), "axis"));
  Tensor& out = call.output().allocate(in.dtype(), shape);
  for (uint32_t wrapping = 0; wrapping < 1U << shape.rank(); ++wrapping) {
    Shape box = shape;
    Strides from = Strides::row_major(shape);
    Strides to = from;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t moved = shape[axis] - amounts[axis];
      if (((wrapping >> axis) & 1U) != 0) {
        box[axis] = amounts[axis];
        from.offset += moved * from.steps[axis];
      } else {
        box[axis] = moved;
        to.offset += amounts[axis] * to.steps[axis];
      }
    }
    copy_box(box, in, from, out, to);
  }
}

const bool kReorderStepsRegistered = register_picture_steps({{"reverse", reverse_axes_step}});

const bool kReorderOpsRegistered = register_ops({
    {"reverse", 2, 2, 0, infer_reverse, always(reverse_axes)},
    {"roll", 3, 3, 0, infer_roll, always(roll_axes)},
});

}  // namespace
}  // namespace feedline
