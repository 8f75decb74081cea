// Ops that read a tensor's shape, or give it another without moving its values.

#include <algorithm>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/picture_step.h"

namespace feedline {
namespace {

// An op whose result is `measure(shape)`: a list of integers, with Shape::kUnknown for unknown
// ones.
Op measuring(std::string_view name, bool is_scalar, Shape (*measure)(const Shape&)) {
  const auto infer = [=](const OpUse& use) {
    const Shape values = measure(use.shape(0));
    const DType dtype = index_dtype_of(use, "out_type");
    const int64_t largest = dtype == DType::kInt32 ? INT32_MAX : INT64_MAX;
    Hints hints;
    for (const int64_t value : values) {
      hints.push_back(value < 0 || value > largest ? std::nullopt : std::optional(value));
    }
    return one_output(dtype, is_scalar ? Shape() : Shape{values.rank()}, hints);
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    return [=, dtype = index_dtype_of(use, "out_type")](const Call& call) {
      const Shape values = measure(call.input(0).shape());
      Tensor& out = call.output().allocate(dtype, is_scalar ? Shape() : Shape{values.rank()});
      if (dtype == DType::kInt64) {
        std::ranges::copy(values, out.mutable_data<int64_t>());
        return;
      }
      for (int i = 0; i < values.rank(); ++i) {
        if (values[i] > INT32_MAX) invalid("{} does not fit int32; use out_type=int64", values[i]);
        out.mutable_data<int32_t>()[i] = static_cast<int32_t>(values[i]);
      }
    };
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

void view_as(const Call& call, const Shape& shape) {
  call.output().assign(call.input(0), shape, call.input(0).size(), 0);
}

// An op that views its input as `rule(shape)`, where `make_rule(attrs)` gives the rule.
template <class MakeRule>
Op viewing(std::string_view name, uint32_t flags, MakeRule make_rule) {
  return {
      .name = name,
      .flags = flags | Op::kView,
      .infer =
          [=](const OpUse& use) {
            return one_output(use.dtype(0), make_rule(use.attrs)(use.shape(0)), use.input(0).hints);
          },
      .prepare = [=](const OpUse& use) -> Kernel {
        return [rule = make_rule(use.attrs)](const Call& call) {
          view_as(call, rule(call.input(0).shape()));
        };
      },
  };
}

auto expand_dims_rule(const Attrs& attrs) {
  return [axis = attrs.get<int64_t>("axis")](const Shape& in) {
    return in.has_rank() ? in.with_inserted(resolve_axis(axis, in.rank() + 1), 1) : in;
  };
}

auto squeeze_rule(const Attrs& attrs) {
  using Axes = std::vector<int64_t>;
  return [axes = attrs.find_as<Axes>("axes").value_or(Axes())](const Shape& in) {
    if (!in.has_rank() || (axes.empty() && !in.is_static())) return Shape::unknown();
    uint32_t named = 0;
    for (const int64_t axis : axes) named |= 1U << resolve_axis(axis, in.rank());
    Shape out;
    for (int axis = 0; axis < in.rank(); ++axis) {
      const bool dropped = axes.empty() ? in[axis] == 1 : ((named >> axis) & 1U) != 0;
      if (!dropped) {
        out.push_back(in[axis]);
      } else if (in[axis] != 1 && in[axis] != Shape::kUnknown) {
        invalid("axis {} of shape {} is not 1", axis, in);
      }
    }
    return out;
  };
}

auto ensure_shape_rule(const Attrs& attrs) {
  const auto dims = attrs.get<std::vector<int64_t>>("shape");
  return [expected = Shape(dims)](const Shape& in) {
    if (!in.is_compatible_with(expected)) invalid("expected shape {}, got {}", expected, in);
    return merge_shapes(in, expected);
  };
}

PictureStep ensure_shape_step(const OpUse& use) {
  return [rule = ensure_shape_rule(use.attrs)](imaging::Picture& picture, const Call&) {
    rule(picture.shape());
  };
}

// Where only one dimension is unknown, the number of values decides it.
Shape with_last_unknown_solved(Shape shape, int64_t size) {
  if (std::ranges::count(shape, Shape::kUnknown) != 1) return shape;
  const auto axis = static_cast<int>(std::ranges::find(shape, Shape::kUnknown) - shape.begin());
  const int64_t rest = shape.without(axis).num_elements();
  if (rest > 0 && size % rest == 0) shape[axis] = size / rest;
  return shape;
}

Shape reshaped(const Shape& in, const IntList& dims) {
  Shape out = Shape::unknown(dims.size());
  Shape given;
  int wildcard = -1;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == -1 && wildcard < 0) {
      wildcard = axis;
      continue;
    }
    if (dims[axis].value_or(0) < 0) invalid("a shape can have one -1 at most, got {}", dims);
    out[axis] = dims[axis].value_or(Shape::kUnknown);
    given.push_back(out[axis]);
  }
  const int64_t size = in.num_elements();
  if (size < 0) return out;
  if (!dims.is_known()) return with_last_unknown_solved(out, size);
  const int64_t rest = given.num_elements();
  if (wildcard >= 0 && rest > 0) {
    out[wildcard] = size / rest;
  } else if (wildcard >= 0) {
    // With a zero on both sides, the other dimensions decide.
    const auto nonzero_product = [](const Shape& shape) {
      int64_t product = 1;
      for (const int64_t dim : shape) product *= std::max<int64_t>(dim, 1);
      return product;
    };
    out[wildcard] = nonzero_product(in) / nonzero_product(given);
  }
  if (out.num_elements() != size) invalid("cannot reshape {} to {}", in, dims);
  return out;
}

const bool kShapeStepsRegistered = register_picture_steps({{"ensure_shape", ensure_shape_step}});

const bool kShapeOpsRegistered = register_ops({
    measuring("shape", false, [](const Shape& in) { return in; }),
    measuring("size", true, [](const Shape& in) { return Shape{in.num_elements()}; }),
    measuring("rank", true, [](const Shape& in) { return Shape{in.rank()}; }),
    viewing("expand_dims", 0, expand_dims_rule),
    viewing("squeeze", 0, squeeze_rule),
    viewing("ensure_shape", Op::kEffect, ensure_shape_rule),
    {
        .name = "reshape",
        .min_inputs = 2,
        .max_inputs = 2,
        .flags = Op::kView,
        .infer =
            [](const OpUse& use) {
              const Shape shape = reshaped(use.shape(0), IntList(use.input(1), "shape"));
              return one_output(use.dtype(0), shape,
                                shape.is_static() ? use.input(0).hints : Hints());
            },
        .prepare = always([](const Call& call) {
          view_as(call, reshaped(call.input(0).shape(), IntList(call.input(1), "shape")));
        }),
    },
});

}  // namespace
}  // namespace feedline
