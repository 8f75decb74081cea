#pragma once

#include <string_view>

#include "expr/op.h"
#include "kernels/codecs/decoder.h"

// What the ops that decode images share with the rewrite that narrows them.
namespace feedline {

// Whether the op decodes the whole of an image, which is its one input.
bool is_image_decoder(const Op& op);

// The options of a use of such an op. Throws for attributes that are not valid.
ImageDecoding image_decoding_of(std::string_view op, const Attrs& attrs);

// As a vector of int32 or int64.
void write_image_shape(const Shape& shape, DType dtype, Slot& out);

}  // namespace feedline
