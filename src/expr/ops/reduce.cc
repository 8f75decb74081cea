// Ops that reduce a tensor along some of its axes, which an optional second input names.

#include "kernels/reduce.h"

#include <bit>

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

bool gives_index(Reduction reduction) {
  return reduction == Reduction::kArgMin || reduction == Reduction::kArgMax;
}

bool contains(uint32_t axes, int axis) { return ((axes >> axis) & 1U) != 0; }

uint32_t axis_set(const IntList& axes, int rank) {
  uint32_t set = 0;
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = resolve_axis(axes.at(i), rank);
    if (contains(set, axis)) invalid("axis {} is named twice", axis);
    set |= 1U << axis;
  }
  return set;
}

Shape reduced(const Shape& in, uint32_t axes, bool keepdims) {
  Shape out;
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (!contains(axes, axis)) {
      out.push_back(in[axis]);
    } else if (keepdims) {
      out.push_back(1);
    }
  }
  return out;
}

Shape infer_shape(const OpUse& use, bool one_axis) {
  const Shape& in = use.shape(0);
  const bool keepdims = use.attrs.flag("keepdims");
  if (use.inputs.size() == 1) {
    return in.has_rank() || !keepdims ? reduced(in, ~0U, keepdims) : in;
  }
  const IntList axes(use.input(1), "axis");
  if (!in.has_rank()) return in;
  if (axes.is_known()) return reduced(in, axis_set(axes, in.rank()), keepdims);
  if (keepdims) return Shape::unknown(in.rank());
  if (one_axis) return Shape::unknown(in.rank() - 1);
  return Shape::unknown(axes.size() < 0 ? -1 : in.rank() - axes.size());
}

class Reduce {
 public:
  Reduce(Reduction reduction, const OpUse& use)
      : loop_(find_reduction(reduction, arithmetic_dtype(use.dtype(0)))),
        keepdims_(use.attrs.flag("keepdims")),
        gives_index_(gives_index(reduction)) {}

  void operator()(const Call& call) const {
    const Tensor& in = call.input(0);
    const int rank = in.shape().rank();
    if (gives_index_ && call.num_inputs() > 1) IntList(call.input(1), "axis").require_size(1);
    const uint32_t axes =
        call.num_inputs() > 1 ? axis_set(IntList(call.input(1), "axis"), rank) : (1U << rank) - 1;
    const Shape shape = reduced(in.shape(), axes, keepdims_);
    if (!is_half(in.dtype())) {
      run(in, axes, call.output().allocate(gives_index_ ? DType::kInt64 : in.dtype(), shape));
      return;
    }
    Tensor wide(gives_index_ ? DType::kInt64 : DType::kFloat32, shape);
    run(cast_tensor(in, DType::kFloat32), axes, wide);
    call.output().assign(gives_index_ ? wide : cast_tensor(wide, in.dtype()));
  }

 private:
  void run(const Tensor& in, uint32_t axes, Tensor& out) const {
    const Shape& shape = in.shape();
    const int first = axes == 0 ? 0 : std::countr_zero(axes);
    const auto end = static_cast<int>(std::bit_width(axes));
    if (end - first != std::popcount(axes)) {
      const int kept = shape.rank() - std::popcount(axes);
      run(with_axes_last(in, axes), ((1U << shape.rank()) - 1) >> kept << kept, out);
      return;
    }
    const ReducedExtent extent{product_of(shape, 0, first), product_of(shape, first, end),
                               product_of(shape, end, shape.rank())};
    if (gives_index_ && extent.reduced == 0) invalid("the axis is empty in shape {}", shape);
    if (out.size() > 0) loop_(in.data(), extent, out.mutable_data());
  }

  static Tensor with_axes_last(const Tensor& in, uint32_t axes) {
    std::vector<int> order;
    Shape shape;
    for (const bool last : {false, true}) {
      for (int axis = 0; axis < in.shape().rank(); ++axis) {
        if (contains(axes, axis) != last) continue;
        order.push_back(axis);
        shape.push_back(in.shape()[axis]);
      }
    }
    Tensor moved(in.dtype(), shape);
    transpose_into(in, order, moved);
    return moved;
  }

  ReduceLoop loop_;
  bool keepdims_;
  bool gives_index_;
};

Op reducing(std::string_view name, Reduction reduction, bool logical = false) {
  const auto infer = [=](const OpUse& use) {
    const DType dtype = use.dtype(0);
    const bool fits = gives_index(reduction) || logical == (dtype == DType::kBool);
    if (!fits || !find_reduction(reduction, arithmetic_dtype(dtype))) {
      fail(Code::kWrongType, "it is not defined on {}", dtype);
    }
    if (gives_index(reduction) && use.inputs.size() > 1) {
      IntList(use.input(1), "axis").require_size(1);
    }
    return one_output(gives_index(reduction) ? DType::kInt64 : dtype,
                      infer_shape(use, gives_index(reduction)));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel { return Reduce(reduction, use); };
  return {.name = name, .max_inputs = 2, .infer = infer, .prepare = prepare};
}

const bool kReduceOpsRegistered = register_ops({
    reducing("reduce_sum", Reduction::kSum),
    reducing("reduce_mean", Reduction::kMean),
    reducing("reduce_prod", Reduction::kProduct),
    reducing("reduce_min", Reduction::kMin),
    reducing("reduce_max", Reduction::kMax),
    reducing("reduce_all", Reduction::kMin, /*logical=*/true),
    reducing("reduce_any", Reduction::kMax, /*logical=*/true),
    reducing("argmin", Reduction::kArgMin),
    reducing("argmax", Reduction::kArgMax),
});

}  // namespace
}  // namespace feedline
