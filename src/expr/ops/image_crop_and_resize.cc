// crop_and_resize(images, boxes, box_indices, crop_size, extrapolation_value), with the attribute
// "method". The corners of a box are those of the crop's corner pixels' centres, as fractions.

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/shapes.h"
#include "expr/ops/image_arguments.h"
#include "kernels/image/picture.h"

namespace feedline {
namespace {

// Where the crop's pixels lie along one axis of the image.
struct BoxSamples {
  std::vector<imaging::Lerp> lerps;
  std::vector<int64_t> nearest;
  std::vector<bool> is_outside;

  BoxSamples(float from, float to, int64_t available, int64_t count) {
    const auto last = static_cast<float>(available - 1);
    const float start = count > 1 ? from * last : (from + to) / 2 * last;
    const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
    for (int64_t i = 0; i < count; ++i) {
      const float exact = start + (static_cast<float>(i) * step);
      is_outside.push_back(std::isnan(exact) || exact < 0 || exact > last);
      const imaging::Lerp lerp = imaging::lerp_at(is_outside.back() ? 0 : exact, available);
      lerps.push_back(lerp);
      nearest.push_back(lerp.t < 0.5F ? lerp.low : lerp.high);
    }
  }
};

void extrapolate(const BoxSamples& rows, const BoxSamples& columns, int64_t channels, float value,
                 float* out) {
  const auto any_outside = [](const BoxSamples& samples) {
    return std::ranges::count(samples.is_outside, true) > 0;
  };
  if (!any_outside(rows) && !any_outside(columns)) return;
  for (const bool row_is_outside : rows.is_outside) {
    for (const bool column_is_outside : columns.is_outside) {
      if (row_is_outside || column_is_outside) std::fill_n(out, channels, value);
      out += channels;
    }
  }
}

bool crops_blend(const Attrs& attrs) {
  const auto method = attrs.find_as<std::string>("method").value_or("bilinear");
  if (method != "bilinear" && method != "nearest") {
    invalid("method must be bilinear or nearest, got '{}'", method);
  }
  return method == "bilinear";
}

Shape shape_of_crops(const Shape& images, const TensorSpec& boxes, const TensorSpec& indices,
                     const IntList& crop_size) {
  if (images.has_rank() && images.rank() != 4) invalid("image must be a batch, got {}", images);
  size_of_image(images);
  require_floats(boxes, {-1, 4}, "boxes");
  require_integers(indices.dtype, "box_indices");
  const Shape count{boxes.shape.has_rank() ? boxes.shape[0] : Shape::kUnknown};
  if (!indices.shape.is_compatible_with(count)) {
    invalid("box_indices must have shape {}, got {}", count, indices.shape);
  }
  Shape shape = images.has_rank() ? images : Shape::unknown(4);
  shape[0] = merge_shapes(count, indices.shape)[0];
  const ImageSize size = to_image_size(crop_size, "crop_size");
  require_resizable(size, "a crop");
  return with_image_size(shape, size);
}

std::vector<ValueInfo> infer_crop_and_resize(const OpUse& use) {
  require_image(use.input(0).spec);
  require_floats(use.input(4).spec, {}, "extrapolation_value");
  crops_blend(use.attrs);
  return one_output(DType::kFloat32,
                    shape_of_crops(use.shape(0), use.input(1).spec, use.input(2).spec,
                                   IntList(use.input(3), "crop_size")));
}

Kernel prepare_crop_and_resize(const OpUse& use) {
  return [blends = crops_blend(use.attrs),
          picture = std::make_shared<imaging::Picture>()](const Call& call) {
    const Tensor& images = call.input(0);
    const Shape shape = shape_of_crops(images.shape(), call.input(1).spec(), call.input(2).spec(),
                                       IntList(call.input(3), "crop_size"));
    require_scalar(call.input(4).shape(), "extrapolation_value");
    const std::span<const float> boxes = finite_floats(call.input(1), {-1, 4}, "boxes");
    Tensor& out = call.output().allocate(DType::kFloat32, shape);
    Slot crop;
    for (int64_t i = 0; i < shape[0]; ++i) {
      const int64_t index = integer_at(call.input(2), i);
      if (index < 0 || index >= images.shape()[0]) {
        invalid("box index {} is not in [0, {})", index, images.shape()[0]);
      }
      const std::span<const float> box = boxes.subspan(4 * i);
      const BoxSamples rows(box[0], box[2], images.shape()[1], shape[1]);
      const BoxSamples columns(box[1], box[3], images.shape()[2], shape[2]);
      picture->reset(images);
      picture->stride(0, index, 1);
      if (blends) {
        picture->interpolate(rows.lerps, columns.lerps);
      } else {
        picture->pick(1, rows.nearest);
        picture->pick(2, columns.nearest);
        picture->cast_to_float();
      }
      const int64_t size = out.size() / shape[0];
      crop.reserve(out, picture->shape(), size, i * size);
      picture->render(crop);
      extrapolate(rows, columns, shape[3], *call.input(4).data<float>(),
                  out.mutable_data<float>() + (i * size));
    }
  };
}

const bool kCropAndResizeOpRegistered =
    register_ops({{"crop_and_resize", 5, 5, 0, infer_crop_and_resize, prepare_crop_and_resize}});

}  // namespace
}  // namespace feedline
