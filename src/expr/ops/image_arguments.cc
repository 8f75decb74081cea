#include "expr/ops/image_arguments.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/shapes.h"
#include "kernels/image/taps.h"

namespace feedline {
namespace {

void require_image_rank(const Shape& shape) {
  if (shape.has_rank() && shape.rank() != 3 && shape.rank() != 4) {
    invalid("an image must have shape (height, width, channels), or be a batch of those; got {}",
            shape);
  }
}

}  // namespace

void require_image(const TensorSpec& spec) {
  if (spec.dtype == DType::kString) {
    fail(Code::kWrongType, "an image must hold numbers, got string; decode it first");
  }
  require_image_rank(spec.shape);
}

ImageSize size_of_image(const Shape& shape) {
  require_image_rank(shape);
  if (!shape.has_rank()) return {};
  if (std::find(shape.end() - 3, shape.end(), 0) != shape.end()) {
    invalid("an image must not be empty, got shape {}", shape);
  }
  return {shape[shape.rank() - 3], shape[shape.rank() - 2]};
}

Shape with_image_size(Shape shape, ImageSize size) {
  if (size.is_known()) {
    require_within(Limit::kImagePixels, multiply_dims(size.height, size.width), "the result");
  }
  if (shape.has_rank()) {
    shape[shape.rank() - 3] = size.height;
    shape[shape.rank() - 2] = size.width;
  }
  return shape;
}

void require_resizable(ImageSize size, std::string_view what) {
  if (std::max(size.height, size.width) > imaging::kLongestResizedSide) {
    fail(Code::kResourceExhausted, "{} has size {}, but a side may have {} pixels at most", what,
         size, imaging::kLongestResizedSide);
  }
}

ImageSize to_image_size(const IntList& pair, std::string_view what) {
  pair.require_size(2);
  if (pair.size() < 0) return {};
  if (pair[0].value_or(1) <= 0 || pair[1].value_or(1) <= 0) {
    invalid("{} must be positive, got {}", what, pair);
  }
  return {pair[0].value_or(Shape::kUnknown), pair[1].value_or(Shape::kUnknown)};
}

void require_floats(const TensorSpec& spec, const Shape& shape, std::string_view what) {
  if (spec.dtype != DType::kFloat32) {
    fail(Code::kWrongType, "{} must be float32, got {}", what, spec.dtype);
  }
  if (!spec.shape.is_compatible_with(shape)) {
    invalid("{} must have shape {}, got {}", what, shape, spec.shape);
  }
}

std::span<const float> finite_floats(const Tensor& tensor, const Shape& shape,
                                     std::string_view what) {
  require_floats(tensor.spec(), shape, what);
  for (const float value : tensor.values<float>()) {
    if (!std::isfinite(value)) invalid("{} must be finite, got {}", what, value);
  }
  return tensor.values<float>();
}

}  // namespace feedline
