// Ops that compute each pixel from its own three channels, which are the last axis.

#include "base/dtypes.h"
#include "expr/ops/image_arguments.h"
#include "expr/picture_step.h"
#include "kernels/image/colour.h"

namespace feedline {
namespace {

using imaging::ColourChange;

struct ColourOp {
  std::string_view name;
  ColourChange change;
  std::string_view amount{};  // The name of its second input, if it has one.

  Shape result_shape(Shape shape) const {
    if (!shape.has_rank()) return shape;
    if (shape.rank() == 0 || !Shape{shape[shape.rank() - 1]}.is_compatible_with({3})) {
      invalid("it needs 3 channels, got shape {}", shape);
    }
    shape[shape.rank() - 1] = change == ColourChange::kRgbToGrey ? 1 : 3;
    return shape;
  }

  std::vector<ValueInfo> infer(const OpUse& use) const {
    if (!is_floating(use.dtype(0))) {
      fail(Code::kWrongType, "it needs floats, got {}; use convert_image_dtype", use.dtype(0));
    }
    if (!amount.empty()) require_floats(use.input(1).spec, {}, amount);
    return one_output(use.dtype(0), result_shape(use.shape(0)));
  }

  float amount_in(const Call& call) const {
    return amount.empty() ? 0 : finite_floats(call.input(1), {}, amount)[0];
  }

  void apply(float by, const Tensor& in, Slot& out) const {
    const Shape shape = result_shape(in.shape());
    if (!is_half(in.dtype())) {
      imaging::change_colour(change, by, in, out.allocate(in.dtype(), shape));
      return;
    }
    Tensor floats(DType::kFloat32, shape);
    imaging::change_colour(change, by, cast_tensor(in, DType::kFloat32), floats);
    out.assign(cast_tensor(floats, in.dtype()));
  }
};

constexpr std::array<ColourOp, 5> kColourOps = {{
    {"rgb_to_hsv", ColourChange::kRgbToHsv},
    {"hsv_to_rgb", ColourChange::kHsvToRgb},
    {"rgb_to_grayscale", ColourChange::kRgbToGrey},
    {"adjust_hue", ColourChange::kTurnHue, "delta"},
    {"adjust_saturation", ColourChange::kScaleSaturation, "saturation_factor"},
}};

bool register_colour_op(const ColourOp& op) {
  const Kernel kernel = [&op](const Call& call) {
    op.apply(op.amount_in(call), call.input(0), call.output());
  };
  const PictureStep step = [&op](imaging::Picture& picture, const Call& call) {
    const Shape shape = op.result_shape(picture.shape());
    picture.map(
        picture.dtype(), shape[shape.rank() - 1],
        [&op, by = op.amount_in(call)](const Tensor& in, Slot& out) { op.apply(by, in, out); });
  };
  const int inputs = op.amount.empty() ? 1 : 2;
  register_picture_steps({{op.name, [step](const OpUse&) { return PictureStep(step); }}});
  return register_ops(
      {{op.name, inputs, inputs, 0, [&op](const OpUse& use) { return op.infer(use); },
        [kernel](const OpUse&) { return Kernel(kernel); }}});
}

// grayscale_to_rgb repeats the one channel, in any dtype.

Shape with_three_channels(Shape shape) {
  if (!shape.has_rank()) return shape;
  if (shape.rank() < 2 || !Shape{shape[shape.rank() - 1]}.is_compatible_with({1})) {
    invalid("it needs two axes or more, and 1 channel; got shape {}", shape);
  }
  shape[shape.rank() - 1] = 3;
  return shape;
}

std::vector<ValueInfo> infer_grey_to_rgb(const OpUse& use) {
  return one_output(use.dtype(0), with_three_channels(use.shape(0)));
}

PictureStep grey_to_rgb_step(const OpUse& /*use*/) {
  return [](imaging::Picture& picture, const Call&) {
    picture.stride(with_three_channels(picture.shape()).rank() - 1, 0, 3, 0);
  };
}

Kernel prepare_grey_to_rgb(const OpUse& use) {
  return [for_images = kernel_of(grey_to_rgb_step(use))](const Call& call) {
    const Tensor& in = call.input(0);
    if (is_picture(in.spec())) {
      for_images(call);
    } else {
      broadcast_into(in, call.output().allocate(in.dtype(), with_three_channels(in.shape())));
    }
  };
}

const bool kColourOpsRegistered =
    std::ranges::all_of(kColourOps, register_colour_op) &&
    register_picture_steps({{"grayscale_to_rgb", grey_to_rgb_step}}) &&
    register_ops({{"grayscale_to_rgb", 1, 1, 0, infer_grey_to_rgb, prepare_grey_to_rgb}});

}  // namespace
}  // namespace feedline
