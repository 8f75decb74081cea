#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "expr/ops/arguments.h"

// Checks and readers for the inputs of image ops. Like IntList, they serve tracing and kernels
// alike.
namespace feedline {

// Either may be Shape::kUnknown.
struct ImageSize {
  int64_t height = Shape::kUnknown;
  int64_t width = Shape::kUnknown;

  bool is_known() const { return height >= 0 && width >= 0; }
  std::string to_string() const { return Shape{height, width}.to_string(); }
};

// Throws unless it may be (height, width, channels) or a batch of those, of numbers or bools.
void require_image(const TensorSpec& spec);

// Of an image or a batch. Throws for another rank, or if an image has no values.
ImageSize size_of_image(const Shape& shape);

// The shape with another height and width. Throws if they are past the limit on pixels.
Shape with_image_size(Shape shape, ImageSize size);

// Throws if a side is too long for the tables that resampling keeps for it. `what` is "the result".
void require_resizable(ImageSize size, std::string_view what);

// From a pair of positive integers.
ImageSize to_image_size(const IntList& pair, std::string_view what);

// Throws unless it is float32 and may have that shape.
void require_floats(const TensorSpec& spec, const Shape& shape, std::string_view what);

// The values of a float32 tensor of that shape. Throws if one is not finite.
std::span<const float> finite_floats(const Tensor& tensor, const Shape& shape,
                                     std::string_view what);

}  // namespace feedline
