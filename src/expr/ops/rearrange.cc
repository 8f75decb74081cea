// Ops that lay a tensor's values out anew: transposed, tiled or padded.

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/picture_step.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

using AxisOrder = std::array<int, Shape::kMaxRank>;

// With no `perm`, the axes are reversed.
Shape transposed(const Shape& known, const std::optional<IntList>& perm, AxisOrder& order) {
  const Shape in = known.has_rank() || !perm ? known : Shape::unknown(perm->size());
  if (perm) perm->require_size(in.rank());
  Shape out = Shape::unknown(in.rank());
  if (perm && !perm->is_known()) return out;
  uint32_t seen = 0;
  for (int axis = 0; axis < in.rank(); ++axis) {
    order[axis] = perm ? resolve_axis(perm->at(axis), in.rank()) : in.rank() - 1 - axis;
    if (((seen >> order[axis]) & 1U) != 0) invalid("perm names axis {} twice", order[axis]);
    seen |= 1U << order[axis];
    out[axis] = in[order[axis]];
  }
  return out;
}

std::vector<ValueInfo> infer_transpose(const OpUse& use) {
  std::optional<IntList> perm;
  if (use.inputs.size() > 1) perm.emplace(use.input(1), "perm");
  AxisOrder order{};
  return one_output(use.dtype(0), transposed(use.shape(0), perm, order));
}

void transpose(const Call& call) {
  const Tensor& in = call.input(0);
  std::optional<IntList> perm;
  if (call.num_inputs() > 1) perm.emplace(call.input(1), "perm");
  AxisOrder order{};
  const Shape shape = transposed(in.shape(), perm, order);
  transpose_into(in, std::span(order).first(shape.rank()),
                 call.output().allocate(in.dtype(), shape));
}

PictureStep transpose_step(const OpUse& /*use*/) {
  return [](imaging::Picture& picture, const Call& call) {
    std::optional<IntList> perm;
    if (call.num_inputs() > 1) perm.emplace(call.input(1), "perm");
    AxisOrder order{};
    picture.transpose(std::span(order).first(transposed(picture.shape(), perm, order).rank()));
  };
}

Shape tiled(const Shape& in, const IntList& multiples) {
  multiples.require_size(in.rank());
  Shape out = multiples.to_shape();
  if (!out.has_rank()) return Shape::unknown(in.rank());
  for (int axis = 0; axis < out.rank(); ++axis) {
    const int64_t dim = in.has_rank() ? in[axis] : Shape::kUnknown;
    out[axis] = dim == 0 || out[axis] == 0 ? 0 : multiply_dims(dim, out[axis]);
  }
  return out;
}

std::vector<ValueInfo> infer_tile(const OpUse& use) {
  return one_output(use.dtype(0), tiled(use.shape(0), IntList(use.input(1), "multiples")));
}

void tile(const Call& call) {
  const Tensor& in = call.input(0);
  const Shape shape = tiled(in.shape(), IntList(call.input(1), "multiples"));
  tile_into(in, call.output().allocate(in.dtype(), shape));
}

Padding padding_mode(const Attrs& attrs) {
  const auto mode = attrs.find_as<std::string>("mode").value_or("CONSTANT");
  if (mode == "CONSTANT") return Padding::kConstant;
  if (mode == "REFLECT") return Padding::kReflect;
  if (mode == "SYMMETRIC") return Padding::kSymmetric;
  invalid("mode must be CONSTANT, REFLECT or SYMMETRIC, got '{}'", mode);
}

Shape padded(const Shape& known, const Shape& paddings_shape, const IntList& paddings,
             Padding mode) {
  if (paddings.size() != 0 && !paddings_shape.is_compatible_with({known.rank(), 2})) {
    invalid("paddings must have a pair for each axis of {}, got shape {}", known, paddings_shape);
  }
  if (paddings.size() < 0) return Shape::unknown(known.rank());
  Shape out = known.has_rank() ? known : Shape::unknown(paddings.size() / 2);
  paddings.require_size(2 * out.rank());
  for (int axis = 0; axis < out.rank(); ++axis) {
    const int64_t dim = out[axis];
    int64_t most = INT64_MAX;
    if (mode != Padding::kConstant && dim != Shape::kUnknown) {
      most = std::max<int64_t>(0, mode == Padding::kReflect ? dim - 1 : dim);
    }
    for (const std::optional<int64_t> amount : {paddings[2 * axis], paddings[(2 * axis) + 1]}) {
      if (amount.value_or(0) < 0 || amount.value_or(0) > most) {
        invalid("paddings {} do not fit shape {}", paddings, known);
      }
      out[axis] = add_dims(out[axis], amount.value_or(Shape::kUnknown));
    }
  }
  return out;
}

std::vector<ValueInfo> infer_pad(const OpUse& use) {
  if (use.dtype(2) != use.dtype(0)) {
    fail(Code::kWrongType, "constant_values must be {}, got {}", use.dtype(0), use.dtype(2));
  }
  require_scalar(use.shape(2), "constant_values");
  return one_output(use.dtype(0),
                    padded(use.shape(0), use.shape(1), IntList(use.input(1), "paddings"),
                           padding_mode(use.attrs)));
}

Kernel prepare_pad(const OpUse& use) {
  return [mode = padding_mode(use.attrs)](const Call& call) {
    const Tensor& in = call.input(0);
    const IntList paddings(call.input(1), "paddings");
    const Shape shape = padded(in.shape(), call.input(1).shape(), paddings, mode);
    require_scalar(call.input(2).shape(), "constant_values");
    Shape corner;
    for (int axis = 0; axis < shape.rank(); ++axis) corner.push_back(paddings.at(2 * axis));
    pad_into(in, corner, mode, call.input(2), call.output().allocate(in.dtype(), shape));
  };
}

// A picture lists the positions of a padded axis, so only a margin that is known to be modest
// folds.
PictureStep pad_step(const OpUse& use) {
  constexpr int64_t kWidestMargin = 4096;
  const IntList margins(use.input(1), "paddings");
  if (!use.input(1).constant || use.shape(2).rank() != 0) return {};
  for (int i = 0; i < margins.size(); ++i) {
    if (margins.at(i) > kWidestMargin) return {};
  }
  return [margins, mode = padding_mode(use.attrs)](imaging::Picture& picture, const Call& call) {
    const int rank = padded(picture.shape(), call.input(1).shape(), margins, mode).rank();
    for (int axis = 0; axis < rank; ++axis) {
      picture.pad(axis, margins.at(2 * axis), margins.at((2 * axis) + 1), mode, call.input(2));
    }
  };
}

const bool kRearrangeStepsRegistered =
    register_picture_steps({{"transpose", transpose_step}, {"pad", pad_step}});

const bool kRearrangeOpsRegistered = register_ops({
    {.name = "transpose", .max_inputs = 2, .infer = infer_transpose, .prepare = always(transpose)},
    {.name = "tile",
     .min_inputs = 2,
     .max_inputs = 2,
     .infer = infer_tile,
     .prepare = always(tile)},
    {.name = "pad", .min_inputs = 3, .max_inputs = 3, .infer = infer_pad, .prepare = prepare_pad},
});

}  // namespace
}  // namespace feedline
