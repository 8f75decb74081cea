// Ops that flip, turn, pad or resize an image or a batch. Each is a step on a picture.

#include <array>
#include <memory>

#include "base/shapes.h"
#include "expr/ops/image_arguments.h"
#include "expr/picture_step.h"

namespace feedline {
namespace {

using imaging::kHeightAxis;
using imaging::kWidthAxis;
using imaging::Picture;

ImageSize check_image(const OpUse& use) {
  require_image(use.input(0).spec);
  return size_of_image(use.shape(0));
}

// flip(images, chosen): `chosen` is one bool, or one for each image of a batch. It reverses the
// width, or with the attribute "vertical" the height.

imaging::ImageAxis flip_axis(const OpUse& use) {
  return use.attrs.flag("vertical") ? kHeightAxis : kWidthAxis;
}

void check_flip_choices(const Shape& images, const TensorSpec& chosen) {
  const bool is_per_image =
      images.rank() != 3 && chosen.shape.is_compatible_with({images.has_rank() ? images[0] : -1});
  if (chosen.dtype != DType::kBool || (chosen.shape.rank() > 0 && !is_per_image)) {
    invalid("it needs one bool, or one for each image of {}; got {}", images, chosen);
  }
}

std::vector<ValueInfo> infer_flip(const OpUse& use) {
  check_image(use);
  check_flip_choices(use.shape(0), use.input(1).spec);
  return one_output(use.dtype(0), use.shape(0));
}

PictureStep flip_step(const OpUse& use) {
  if (use.shape(1).rank() != 0) return {};
  return [axis = flip_axis(use)](Picture& picture, const Call& call) {
    size_of_image(picture.shape());
    if (*call.input(1).data<bool>()) picture.reverse(picture.axis_of(axis));
  };
}

Kernel prepare_flip(const OpUse& use) {
  return [axis = flip_axis(use), picture = std::make_shared<Picture>()](const Call& call) {
    const Tensor& images = call.input(0);
    const Tensor& chosen = call.input(1);
    size_of_image(images.shape());
    check_flip_choices(images.shape(), chosen.spec());
    Tensor& out = call.output().allocate(images.dtype(), images.shape());
    Slot part;
    for (int64_t i = 0; i < chosen.size(); ++i) {
      picture->reset(images);
      if (chosen.shape().rank() > 0) picture->stride(0, i, 1);
      if (chosen.data<bool>()[i]) picture->reverse(picture->axis_of(axis));
      const int64_t size = out.size() / chosen.size();
      part.reserve(out, picture->shape(), size, i * size);
      picture->render(part);
    }
  };
}

// rot90(images, k) turns them counter-clockwise, and transpose_image(images) swaps their axes.

void swap_height_and_width(Picture& picture) {
  std::array<int, 4> order = {0, 1, 2, 3};
  std::swap(order[picture.axis_of(kHeightAxis)], order[picture.axis_of(kWidthAxis)]);
  picture.transpose(std::span(order).first(picture.shape().rank()));
}

Shape with_axes_swapped(Shape shape) {
  if (shape.has_rank()) std::swap(shape[shape.rank() - 3], shape[shape.rank() - 2]);
  return shape;
}

std::vector<ValueInfo> infer_rot90(const OpUse& use) {
  check_image(use);
  require_integers(use.dtype(1), "k");
  require_scalar(use.shape(1), "k");
  const Shape swapped = with_axes_swapped(use.shape(0));
  const IntList turns(use.input(1), "k");
  if (!turns.is_known()) return one_output(use.dtype(0), common_shape(use.shape(0), swapped));
  return one_output(use.dtype(0), turns.at(0) % 2 == 0 ? use.shape(0) : swapped);
}

PictureStep rot90_step(const OpUse& /*use*/) {
  return [](Picture& picture, const Call& call) {
    size_of_image(picture.shape());
    require_scalar(call.input(1).shape(), "k");
    const int64_t turns = integer_at(call.input(1)) & 3;
    if (turns == 1 || turns == 2) picture.reverse(picture.axis_of(kWidthAxis));
    if (turns >= 2) picture.reverse(picture.axis_of(kHeightAxis));
    if (turns % 2 == 1) swap_height_and_width(picture);
  };
}

std::vector<ValueInfo> infer_transpose_image(const OpUse& use) {
  check_image(use);
  return one_output(use.dtype(0), with_axes_swapped(use.shape(0)));
}

PictureStep transpose_image_step(const OpUse& /*use*/) {
  return [](Picture& picture, const Call&) {
    size_of_image(picture.shape());
    swap_height_and_width(picture);
  };
}

// pad_image(images, size[, offset]) adds zeros. With no offset, the image goes in the middle.

Shape padded_image(const Shape& images, const IntList& size, const std::optional<IntList>& offset) {
  const ImageSize inner = size_of_image(images);
  const ImageSize outer = to_image_size(size, "the target size");
  if (offset) offset->require_size(2);
  for (const int axis : {0, 1}) {
    const int64_t start = offset && offset->size() > 0 ? (*offset)[axis].value_or(0) : 0;
    const int64_t target = axis == 0 ? outer.height : outer.width;
    const int64_t length = std::max<int64_t>(axis == 0 ? inner.height : inner.width, 1);
    if (start < 0 || (target >= 0 && start > target - length)) {
      invalid("an image of size {} does not fit the target size {} at offset {}", inner, outer,
              offset ? offset->to_string() : "[0, 0]");
    }
  }
  return with_image_size(images, outer);
}

std::vector<ValueInfo> infer_pad_image(const OpUse& use) {
  check_image(use);
  std::optional<IntList> offset;
  if (use.inputs.size() > 2) offset.emplace(use.input(2), "the offset");
  const IntList size(use.input(1), "the target size");
  return one_output(use.dtype(0), padded_image(use.shape(0), size, offset));
}

PictureStep pad_image_step(const OpUse& use) {
  Tensor zero(use.dtype(0), Shape());
  fill_zeros(zero);
  return [zero](Picture& picture, const Call& call) {
    std::optional<IntList> offset;
    if (call.num_inputs() > 2) offset.emplace(call.input(2), "the offset");
    const IntList size(call.input(1), "the target size");
    const Shape shape = padded_image(picture.shape(), size, offset);
    for (const int i : {0, 1}) {
      const int axis = picture.axis_of(kHeightAxis) + i;
      const int64_t margin = shape[axis] - picture.shape()[axis];
      const int64_t before = offset ? offset->at(i) : margin / 2;
      picture.pad(axis, before, margin - before, Padding::kConstant, zero);
    }
  };
}

// resize(images, size), with the attributes "method" and "antialias".

imaging::ResizeMethod resize_method_of(const OpUse& use) {
  return imaging::resize_method(use.attrs.find_as<std::string>("method").value_or("bilinear"));
}

std::vector<ValueInfo> infer_resize(const OpUse& use) {
  check_image(use);
  const ImageSize size = to_image_size(IntList(use.input(1), "size"), "size");
  const bool copies = resize_method_of(use) == imaging::ResizeMethod::kNearest;
  return one_output(copies ? use.dtype(0) : DType::kFloat32, with_image_size(use.shape(0), size));
}

PictureStep resize_step(const OpUse& use) {
  return [method = resize_method_of(use), antialias = use.attrs.flag("antialias")](
             Picture& picture, const Call& call) {
    const ImageSize old_size = size_of_image(picture.shape());
    const ImageSize size = to_image_size(IntList(call.input(1), "size"), "size");
    with_image_size(picture.shape(), size);
    require_resizable(size, "the result");
    // These have a weight for every input, however small the result.
    if (antialias || method == imaging::ResizeMethod::kArea) {
      require_resizable(old_size, "the image");
    }
    picture.resize(size.height, size.width, method, antialias);
  };
}

Op stepping(std::string_view name, int min_inputs, int max_inputs, decltype(Op::infer) infer,
            PictureStep (*step)(const OpUse&)) {
  const auto prepare = [step](const OpUse& use) { return kernel_of(step(use)); };
  return {name, min_inputs, max_inputs, 0, std::move(infer), prepare};
}

const bool kImageGeometryStepsRegistered = register_picture_steps({
    {"flip", flip_step},
    {"rot90", rot90_step},
    {"transpose_image", transpose_image_step},
    {"pad_image", pad_image_step},
    {"resize", resize_step},
});

const bool kImageGeometryOpsRegistered = register_ops({
    {"flip", 2, 2, 0, infer_flip, prepare_flip},
    stepping("rot90", 2, 2, infer_rot90, rot90_step),
    stepping("transpose_image", 1, 1, infer_transpose_image, transpose_image_step),
    stepping("pad_image", 2, 3, infer_pad_image, pad_image_step),
    stepping("resize", 2, 2, infer_resize, resize_step),
});

}  // namespace
}  // namespace feedline
