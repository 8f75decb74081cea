// The op that push_crops_into_decoding makes. Its "body" is a decoder, any number of ensure_shape,
// and last a shape, slice or index. It gives the body's result without the whole image.

#include <algorithm>
#include <memory>

#include "expr/ops/decoders.h"
#include "expr/ops/string_arguments.h"

namespace feedline {
namespace {

class PartDecoder {
 public:
  explicit PartDecoder(const Graph& body)
      : decoder_(image_decoding_of(body.nodes.front().op->name, body.nodes.front().attrs)),
        last_(body.nodes.back().op->name),
        pattern_(body.nodes.back().attrs.find_as<std::string>("pattern").value_or("")),
        dtype_(body.values[body.outputs[0]].spec.dtype) {
    for (size_t i = 1; i + 1 < body.nodes.size(); ++i) {
      expected_.emplace_back(body.nodes[i].attrs.get<std::vector<int64_t>>("shape"));
    }
    for (const ValueId id : std::span(body.nodes.back().inputs).subspan(1)) {
      arguments_.push_back(std::ranges::find(body.inputs, id) - body.inputs.begin());
    }
  }

  void run(const Call& call) {
    const Shape& image = decoder_.open(one_string(call.input(0), "contents"));
    for (const Shape& expected : expected_) {
      if (!image.is_compatible_with(expected))
        invalid("expected shape {}, got {}", expected, image);
    }
    if (last_ == "shape") {
      write_image_shape(image, dtype_, call.output());
    } else {
      const Box box = last_ == "slice" ? sliced(call, image) : subscripted(call, image);
      decoder_.read_box(box.corner, box.size, call.output());
    }
  }

 private:
  struct Box {
    Shape corner;
    Shape size;
  };

  Box sliced(const Call& call, const Shape& image) const {
    const IntList begin(call.input(arguments_[0]), "begin");
    const IntList size(call.input(arguments_[1]), "size");
    begin.require_size(image.rank());
    size.require_size(image.rank());
    Box box;
    for (int axis = 0; axis < image.rank(); ++axis) {
      const int64_t first = begin.at(axis);
      const int64_t count = size.at(axis);
      if (first < 0 || first > image[axis] || count < -1 || count > image[axis] - first) {
        invalid("begin {} and size {} do not fit shape {}", begin, size, image);
      }
      box.corner.push_back(first);
      box.size.push_back(count == -1 ? image[axis] - first : count);
    }
    return box;
  }

  // The pattern has slices with no step, for three axes at most, and perhaps an ellipsis.
  Box subscripted(const Call& call, const Shape& image) const {
    Box box{image, image};
    for (int axis = 0; axis < image.rank(); ++axis) box.corner[axis] = 0;
    auto argument = arguments_.begin();
    const auto next_bound = [&](int64_t dim) {
      const Tensor& scalar = call.input(*argument++);
      require_scalar(scalar.shape(), "a subscript");
      const int64_t bound = integer_at(scalar);
      return std::clamp<int64_t>(bound < 0 ? bound + dim : bound, 0, dim);
    };
    int axis = 0;
    for (const char kind : pattern_) {
      if (kind == 'e') {
        axis += image.rank() - (static_cast<int>(pattern_.size()) - 1);
        continue;
      }
      if (((kind - '0') & 1) != 0) box.corner[axis] = next_bound(image[axis]);
      const int64_t end = ((kind - '0') & 2) != 0 ? next_bound(image[axis]) : image[axis];
      box.size[axis] = std::max<int64_t>(end - box.corner[axis], 0);
      ++axis;
    }
    return box;
  }

  ImageDecoder decoder_;
  std::vector<Shape> expected_;
  std::string_view last_;
  std::string pattern_;
  DType dtype_;
  // Which of the call's inputs are those of the last node, after the image.
  std::vector<size_t> arguments_;
};

const bool kDecodePartRegistered = register_ops({{
    .name = "decode_part",
    .max_inputs = Op::kAnyNumber,
    .flags = Op::kFused,
    .infer = [](const OpUse&) -> std::vector<ValueInfo> { invalid("only a rewrite can make it"); },
    .prepare = [](const OpUse& use) -> Kernel {
      auto decoder = std::make_shared<PartDecoder>(*use.attrs.get<GraphPtr>("body"));
      return [decoder](const Call& call) { decoder->run(call); };
    },
}});

}  // namespace
}  // namespace feedline
