// Ops that draw the arguments of a `slice`. Their first input is the shape of what is to be
// cropped.

#include <algorithm>

#include "expr/ops/image_arguments.h"
#include "expr/ops/streams.h"
#include "kernels/image/random_boxes.h"

namespace feedline {
namespace {

using imaging::CropBox;
using imaging::CropLimits;
using imaging::DrawSequence;

// random_crop(shape, size) gives `begin`. Each axis has its own draw, so an image and its mask
// agree even if their ranks differ.

// How far the crop can move along each axis, where that is known.
Hints room_for_crop(const IntList& dims, const IntList& size) {
  size.require_size(dims.size());
  Hints room(std::max({dims.size(), size.size(), 0}));
  const Shape shape = dims.to_shape();
  const Shape box = size.to_shape();
  for (int axis = 0; axis < std::min(shape.rank(), box.rank()); ++axis) {
    if (shape[axis] < 0 || box[axis] < 0) continue;
    if (box[axis] > shape[axis]) invalid("size {} does not fit shape {}", size, shape);
    room[axis] = shape[axis] - box[axis];
  }
  return room;
}

std::vector<ValueInfo> infer_random_crop(const OpUse& use) {
  const IntList dims(use.input(0), "shape");
  const IntList size(use.input(1), "size");
  room_for_crop(dims, size);
  return one_output(DType::kInt64, {std::max(dims.size(), size.size())});
}

Kernel prepare_random_crop(const OpUse& use) {
  return [streams = Streams(use.attrs)](const Call& call) {
    const Hints room =
        room_for_crop(IntList(call.input(0), "shape"), IntList(call.input(1), "size"));
    DrawSequence draws(streams(call));
    Tensor& begin = call.output().allocate(DType::kInt64, {std::ssize(room)});
    std::ranges::transform(room, begin.mutable_data<int64_t>(),
                           [&](const auto& free) { return draws.integer(free.value_or(0) + 1); });
  };
}

// The next two ops give `begin` and `size`, in the dtype of the shape. Their inputs 1 and 2 are the
// ranges of the aspect ratio and of the area.

std::vector<ValueInfo> box_outputs(DType dtype, int rank) {
  Hints begin(rank, 0);
  Hints size(rank, -1);
  for (const int axis : {rank - 3, rank - 2}) begin[axis] = size[axis] = std::nullopt;
  return {{.spec = {dtype, {rank}}, .hints = begin}, {.spec = {dtype, {rank}}, .hints = size}};
}

template <class T>
void write_box_as(const Call& call, const CropBox& box) {
  const int64_t rank = call.input(0).size();
  const std::array<std::array<int64_t, 4>, 2> values = {
      {{0, box.top, box.left, 0}, {-1, box.height, box.width, -1}}};
  for (size_t i = 0; i < values.size(); ++i) {
    std::copy(values[i].end() - rank, values[i].end(),
              call.output(i).allocate(kDTypeOf<T>, {rank}).template mutable_data<T>());
  }
}

void write_box(const Call& call, const CropBox& box) {
  (call.input(0).dtype() == DType::kInt32 ? write_box_as<int32_t> : write_box_as<int64_t>)(call,
                                                                                           box);
}

ImageSize size_to_crop(const IntList& dims) {
  const ImageSize size = size_of_image(dims.to_shape());
  if (std::max(size.height, size.width) > INT32_MAX) invalid("the size {} is too large", size);
  return size;
}

struct RangeNames {
  std::string_view ratio;
  std::string_view area;
};

CropLimits crop_limits(const Tensor& ratios, const Tensor& areas, int64_t attempts,
                       const RangeNames& names) {
  const auto ratio = finite_floats(ratios, {2}, names.ratio);
  const auto area = finite_floats(areas, {2}, names.area);
  if (ratio[0] <= 0 || ratio[1] <= 0) {
    invalid("{} must be positive, got [{}]", names.ratio, join(ratio));
  }
  if (area[0] <= 0 || area[0] > area[1] || area[1] > 1) {
    invalid("{} must be a range within (0, 1], got [{}]", names.area, join(area));
  }
  if (attempts <= 0) invalid("max_attempts must be positive, got {}", attempts);
  return {std::min(ratio[0], ratio[1]), std::max(ratio[0], ratio[1]), area[0], area[1], attempts};
}

IntList check_box_inputs(const OpUse& use, int64_t attempts, const RangeNames& names) {
  if (use.dtype(0) != DType::kInt32 && use.dtype(0) != DType::kInt64) {
    fail(Code::kWrongType, "image_size must be int32 or int64, got {}", use.dtype(0));
  }
  require_floats(use.input(1).spec, {2}, names.ratio);
  require_floats(use.input(2).spec, {2}, names.area);
  if (use.input(1).constant && use.input(2).constant) {
    crop_limits(use.input(1).constant, use.input(2).constant, attempts, names);
  }
  return {use.input(0), "image_size"};
}

// random_resized_crop(shape, ratio, scale).

constexpr RangeNames kTrainingNames = {"ratio", "scale"};
constexpr int64_t kTrainingAttempts = 10;

std::vector<ValueInfo> infer_training_box(const OpUse& use) {
  const IntList dims = check_box_inputs(use, kTrainingAttempts, kTrainingNames);
  if (dims.size() < 0) invalid("the image's rank must be known");
  size_to_crop(dims);
  return box_outputs(use.dtype(0), dims.size());
}

Kernel prepare_training_box(const OpUse& use) {
  return [streams = Streams(use.attrs)](const Call& call) {
    const ImageSize image = size_to_crop(IntList(call.input(0), "image_size"));
    const CropLimits limits =
        crop_limits(call.input(1), call.input(2), kTrainingAttempts, kTrainingNames);
    DrawSequence draws(streams(call));
    write_box(call, draw_training_box(image.height, image.width, limits, draws));
  };
}

// sample_distorted_bounding_box(shape, ratio, area, objects, least covered), with the attributes
// "max_attempts" and "use_image_if_no_bounding_boxes". A third output is the box, as fractions.

constexpr RangeNames kDistortedNames = {"aspect_ratio_range", "area_range"};

std::vector<ValueInfo> infer_distorted_box(const OpUse& use) {
  const auto attempts = use.attrs.get<int64_t>("max_attempts");
  check_box_inputs(use, attempts, kDistortedNames).require_size(3);
  require_floats(use.input(3).spec, {-1, -1, 4}, "bounding_boxes");
  require_floats(use.input(4).spec, {}, "min_object_covered");
  std::vector<ValueInfo> outputs = box_outputs(use.dtype(0), 3);
  outputs.push_back({.spec = {DType::kFloat32, {1, 1, 4}}});
  return outputs;
}

std::vector<CropBox> objects_in(const ImageSize& image, const Tensor& boxes) {
  const auto corners = finite_floats(boxes, {-1, -1, 4}, "bounding_boxes");
  const auto pixel = [&](size_t i) {
    if (corners[i] < 0 || corners[i] > 1) {
      invalid("bounding_boxes must lie in [0, 1], got {}", corners[i]);
    }
    return static_cast<int64_t>(corners[i] *
                                static_cast<float>(i % 2 ? image.width : image.height));
  };
  std::vector<CropBox> objects;
  for (size_t i = 0; i < corners.size(); i += 4) {
    objects.push_back(
        {pixel(i), pixel(i + 1), pixel(i + 2) - pixel(i), pixel(i + 3) - pixel(i + 1)});
  }
  return objects;
}

Kernel prepare_distorted_box(const OpUse& use) {
  return [streams = Streams(use.attrs), attempts = use.attrs.get<int64_t>("max_attempts"),
          may_use_image = use.attrs.flag("use_image_if_no_bounding_boxes")](const Call& call) {
    const IntList dims(call.input(0), "image_size");
    dims.require_size(3);
    const ImageSize image = size_to_crop(dims);
    const CropLimits limits = crop_limits(call.input(1), call.input(2), attempts, kDistortedNames);
    std::vector<CropBox> objects = objects_in(image, call.input(3));
    if (objects.empty()) {
      if (!may_use_image) invalid("there is no box; use_image_if_no_bounding_boxes allows that");
      objects.push_back({.height = image.height, .width = image.width});
    }
    const float covered = finite_floats(call.input(4), {}, "min_object_covered")[0];
    if (covered < 0) invalid("min_object_covered must not be negative, got {}", covered);

    DrawSequence draws(streams(call));
    const CropBox box =
        draw_distorted_box(image.height, image.width, limits, objects, covered, draws);
    write_box(call, box);
    auto* fractions = call.output(2).allocate(DType::kFloat32, {1, 1, 4}).mutable_data<float>();
    const std::array corners = {box.top, box.left, box.top + box.height, box.left + box.width};
    for (size_t i = 0; i < corners.size(); ++i) {
      fractions[i] =
          static_cast<float>(corners[i]) / static_cast<float>(i % 2 ? image.width : image.height);
    }
  };
}

std::vector<Op> random_box_ops() {
  const Op crop{"random_crop", 2, 2, Op::kRandom, infer_random_crop, prepare_random_crop};
  const Op training{"random_resized_crop", 3, 3, Op::kRandom, infer_training_box,
                    prepare_training_box};
  const Op distorted{"sample_distorted_bounding_box",
                     5,
                     5,
                     Op::kRandom,
                     infer_distorted_box,
                     prepare_distorted_box};
  return {crop,      stateless("stateless_random_crop", crop),
          training,  stateless("stateless_random_resized_crop", training),
          distorted, stateless("stateless_sample_distorted_bounding_box", distorted)};
}

const bool kRandomBoxOpsRegistered = register_ops(random_box_ops());

}  // namespace
}  // namespace feedline
