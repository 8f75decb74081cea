// Ops that plan a crop or a resize from an image's shape alone, which is their first input. Every
// crop is one of these and a `slice`, so a decoder can learn the box before it makes any pixel.

#include <algorithm>
#include <cmath>

#include "expr/ops/image_arguments.h"

namespace feedline {
namespace {

using MaybeInt = std::optional<int64_t>;

// The inputs of a rule, while tracing or at run time.
class BoxInputs {
 public:
  explicit BoxInputs(const OpUse& use) : use_(&use) {}
  explicit BoxInputs(const Call& call) : call_(&call) {}

  IntList integers(size_t i, std::string_view what) const {
    return call_ ? IntList(call_->input(i), what) : IntList(use_->input(i), what);
  }
  // Empty if it is not known.
  const Tensor& tensor(size_t i) const { return call_ ? call_->input(i) : use_->input(i).constant; }

  Shape shape() const {
    const Shape shape = integers(0, "the image's shape").to_shape();
    if (!shape.has_rank()) invalid("the image's rank must be known");
    return shape;
  }
  ImageSize size(size_t i, std::string_view what) const {
    return to_image_size(integers(i, what), what);
  }

 private:
  const OpUse* use_ = nullptr;
  const Call* call_ = nullptr;
};

// The values of each output, an int64 vector, as far as they are known.
using BoxRule = std::vector<Hints> (*)(const BoxInputs&);

Op planning(std::string_view name, int inputs, BoxRule rule) {
  const auto infer = [rule](const OpUse& use) {
    std::vector<ValueInfo> outputs;
    for (Hints& hints : rule(BoxInputs(use))) {
      outputs.push_back({.spec = {DType::kInt64, {std::ssize(hints)}}, .hints = std::move(hints)});
    }
    return outputs;
  };
  const auto prepare = [rule](const OpUse&) -> Kernel {
    return [rule](const Call& call) {
      for (size_t i = 0; const Hints& values : rule(BoxInputs(call))) {
        Tensor& out = call.output(i++).allocate(DType::kInt64, {std::ssize(values)});
        std::ranges::transform(values, out.mutable_data<int64_t>(),
                               [](MaybeInt value) { return value.value_or(0); });
      }
    };
  };
  return {name, inputs, inputs, 0, infer, prepare};
}

struct Extent {
  MaybeInt start;
  MaybeInt length;
};

// The `begin` and `size` of a slice that keeps every image and channel.
std::vector<Hints> slice_arguments(const Shape& shape, const Extent& rows, const Extent& columns) {
  std::vector<Hints> box = {{0, rows.start, columns.start, 0},
                            {-1, rows.length, columns.length, -1}};
  for (Hints& each : box) each.erase(each.begin(), each.end() - shape.rank());
  return box;
}

MaybeInt if_known(int64_t dim) { return dim < 0 ? std::nullopt : MaybeInt(dim); }

// Inputs: the offset and the size.
std::vector<Hints> given_box(const BoxInputs& inputs) {
  const ImageSize image = size_of_image(inputs.shape());
  const IntList offset = inputs.integers(1, "the offset");
  const ImageSize size = inputs.size(2, "the target size");
  offset.require_size(2);
  const auto along = [&](int axis, int64_t length, int64_t available) {
    const MaybeInt start = offset.size() < 0 ? std::nullopt : offset[axis];
    if (start.value_or(0) < 0 ||
        (available >= 0 && start.value_or(0) > available - std::max<int64_t>(length, 1))) {
      invalid("a box of size {} at offset {} does not fit an image of size {}", size, offset,
              image);
    }
    return Extent{start, if_known(length)};
  };
  return slice_arguments(inputs.shape(), along(0, size.height, image.height),
                         along(1, size.width, image.width));
}

// Input: the float64 fraction of each side to keep.
std::vector<Hints> central_fraction_box(const BoxInputs& inputs) {
  const ImageSize image = size_of_image(inputs.shape());
  const Tensor& given = inputs.tensor(1);
  if (!given) return slice_arguments(inputs.shape(), {}, {});
  require_scalar(given.shape(), "central_fraction");
  const double fraction = given.values<double>()[0];
  if (std::isnan(fraction) || fraction <= 0 || fraction > 1) {
    invalid("central_fraction must be in (0, 1], got {}", fraction);
  }
  const auto along = [&](int64_t available) {
    if (available < 0) return Extent();
    const auto whole = static_cast<double>(available);
    const auto margin = static_cast<int64_t>((whole - (whole * fraction)) / 2);
    return Extent{margin, available - (2 * margin)};
  };
  return slice_arguments(inputs.shape(), along(image.height), along(image.width));
}

// Input: the largest size to keep.
std::vector<Hints> central_size_box(const BoxInputs& inputs) {
  const ImageSize image = size_of_image(inputs.shape());
  const ImageSize size = inputs.size(1, "the target size");
  const auto along = [](int64_t length, int64_t available) {
    if (length < 0 || available < 0) return Extent();
    return Extent{std::max<int64_t>(available - length, 0) / 2, std::min(length, available)};
  };
  return slice_arguments(inputs.shape(), along(size.height, image.height),
                         along(size.width, image.width));
}

// The next two scale an image to fit a size. They round as TensorFlow does, in float32, and each in
// its own way; but a side that would vanish keeps one pixel.

float as_float(int64_t number) { return static_cast<float>(number); }

int64_t side_within(float length, int64_t most) {
  return length >= as_float(most) ? most : std::max<int64_t>(static_cast<int64_t>(length), 1);
}

// Gives the size.
std::vector<Hints> fitted_size(const BoxInputs& inputs) {
  const ImageSize image = size_of_image(inputs.shape());
  const ImageSize size = inputs.size(1, "size");
  if (!image.is_known() || !size.is_known()) return {Hints(2)};
  const float scale = std::min(as_float(size.height) / as_float(image.height),
                               as_float(size.width) / as_float(image.width));
  return {{side_within(std::rint(scale * as_float(image.height)), size.height),
           side_within(std::rint(scale * as_float(image.width)), size.width)}};
}

// Gives the size, and the offset that puts it in the middle.
std::vector<Hints> letterbox(const BoxInputs& inputs) {
  const ImageSize image = size_of_image(inputs.shape());
  const ImageSize size = inputs.size(1, "the target size");
  if (!image.is_known() || !size.is_known()) return {Hints(2), Hints(2)};
  const float ratio = std::max(as_float(image.height) / as_float(size.height),
                               as_float(image.width) / as_float(size.width));
  const float height = as_float(image.height) / ratio;
  const float width = as_float(image.width) / ratio;
  const auto margin = [](float length, int64_t target) {
    return static_cast<int64_t>(std::max((as_float(target) - length) / 2, 0.0F));
  };
  return {{side_within(height, size.height), side_within(width, size.width)},
          {margin(height, size.height), margin(width, size.width)}};
}

const bool kImageBoxOpsRegistered = register_ops({
    planning("crop_to_bounding_box", 3, given_box),
    planning("central_crop", 2, central_fraction_box),
    planning("crop_to_size", 2, central_size_box),
    planning("fitted_size", 2, fitted_size),
    planning("letterbox", 2, letterbox),
});

}  // namespace
}  // namespace feedline
