// Ops that decode images. Each reads every format, and they differ in what they do with frames.

#include "expr/ops/decoders.h"

#include <algorithm>
#include <array>
#include <memory>

#include "expr/ops/string_arguments.h"

namespace feedline {
namespace {

constexpr std::array<std::string_view, 6> kImageDecoders = {
    "decode_image", "decode_jpeg", "decode_png", "decode_bmp", "decode_gif", "decode_webp"};

Frames frames_decoded_by(std::string_view op, const Attrs& attrs) {
  if (op == "decode_gif" || op == "decode_webp") return Frames::kAll;
  if (op != "decode_image") return Frames::kOnly;
  return attrs.flag("first_frame") ? Frames::kFirst : Frames::kByFormat;
}

JpegDecoding jpeg_decoding_of(const Attrs& attrs) {
  const int64_t ratio = attrs.find_as<int64_t>("ratio").value_or(1);
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) {
    invalid("ratio must be 1, 2, 4 or 8, got {}", ratio);
  }
  const std::string dct = attrs.find_as<std::string>("dct_method").value_or("");
  if (!dct.empty() && dct != "INTEGER_FAST" && dct != "INTEGER_ACCURATE") {
    invalid("dct_method must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', got '{}'", dct);
  }
  constexpr int64_t kWhole = 1'000'000;
  const int64_t acceptable = attrs.find_as<int64_t>("acceptable_millionths").value_or(kWhole);
  return {.ratio = static_cast<int>(ratio),
          .fancy_upscaling = attrs.find_as<int64_t>("fancy_upscaling").value_or(1) != 0,
          .accurate_dct = dct == "INTEGER_ACCURATE",
          .recover_truncated = attrs.flag("try_recover_truncated"),
          .acceptable_fraction = static_cast<float>(acceptable) / kWhole};
}

Shape decoded_shape(const ImageDecoding& options) {
  if (options.frames == Frames::kByFormat) return Shape::unknown();
  Shape shape = Shape::unknown(options.frames == Frames::kAll ? 4 : 3);
  if (options.channels != 0) shape[shape.rank() - 1] = options.channels;
  return shape;
}

Op image_decoding_op(std::string_view name) {
  const auto infer = [=](const OpUse& use) {
    require_one_string(use.input(0).spec, "contents");
    const ImageDecoding options = image_decoding_of(name, use.attrs);
    return one_output(options.dtype, decoded_shape(options));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    auto decoder = std::make_shared<ImageDecoder>(image_decoding_of(name, use.attrs));
    return [decoder](const Call& call) {
      decoder->open(one_string(call.input(0), "contents"));
      decoder->read(call.output());
    };
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

// The result's shape, for a window [top, left, height, width] in an image of shape `image`.
Shape crop_window_shape(const Shape& image, const Shape& window_shape, const IntList& window) {
  if (!window_shape.is_compatible_with({4})) {
    invalid("crop_window must be [top, left, height, width], got shape {}", window_shape);
  }
  Shape shape = image;
  for (int axis = 0; axis < 2 && window.size() == 4; ++axis) {
    const int64_t room = image[axis] == Shape::kUnknown ? INT64_MAX : image[axis];
    const int64_t first = window[axis].value_or(0);
    const int64_t count = window[axis + 2].value_or(1);
    if (first < 0 || count <= 0 || count > room - first) {
      invalid("crop_window {} is empty, or does not fit shape {}", window, image);
    }
    shape[axis] = window[axis + 2].value_or(Shape::kUnknown);
  }
  return shape;
}

std::vector<ValueInfo> infer_decode_and_crop(const OpUse& use) {
  require_one_string(use.input(0).spec, "contents");
  const ImageDecoding options = image_decoding_of("decode_jpeg", use.attrs);
  return one_output(options.dtype, crop_window_shape(decoded_shape(options), use.shape(1),
                                                     IntList(use.input(1), "crop_window")));
}

Kernel prepare_decode_and_crop(const OpUse& use) {
  auto decoder = std::make_shared<ImageDecoder>(image_decoding_of("decode_jpeg", use.attrs));
  return [decoder](const Call& call) {
    const IntList window(call.input(1), "crop_window");
    const Shape& image = decoder->open(one_string(call.input(0), "contents"));
    const Shape size = crop_window_shape(image, call.input(1).shape(), window);
    decoder->read_box({window.at(0), window.at(1), 0}, size, call.output());
  };
}

std::vector<ValueInfo> infer_extract_shape(const OpUse& use) {
  require_one_string(use.input(0).spec, "contents");
  return one_output(index_dtype_of(use, "output_type"), {3});
}

Kernel prepare_extract_shape(const OpUse& use) {
  return [decoder = std::make_shared<ImageDecoder>(ImageDecoding()),
          dtype = infer_extract_shape(use)[0].spec.dtype](const Call& call) {
    write_image_shape(decoder->inspect(one_string(call.input(0), "contents")), dtype,
                      call.output());
  };
}

std::vector<ValueInfo> infer_is_jpeg(const OpUse& use) {
  require_string(use.dtype(0), "contents");
  return one_output(DType::kBool, use.shape(0));
}

void run_is_jpeg(const Call& call) {
  Tensor& out = call.output().allocate(DType::kBool, call.input(0).shape());
  std::ranges::transform(call.input(0).values<Bytes>(), out.mutable_data<bool>(),
                         [](const Bytes& file) { return has_jpeg_signature(file.view()); });
}

std::vector<Op> decoder_ops() {
  std::vector<Op> ops = {
      {.name = "decode_and_crop_jpeg",
       .min_inputs = 2,
       .max_inputs = 2,
       .infer = infer_decode_and_crop,
       .prepare = prepare_decode_and_crop},
      {.name = "extract_jpeg_shape",
       .infer = infer_extract_shape,
       .prepare = prepare_extract_shape},
      {.name = "is_jpeg", .infer = infer_is_jpeg, .prepare = always(run_is_jpeg)},
  };
  for (const std::string_view name : kImageDecoders) ops.push_back(image_decoding_op(name));
  return ops;
}

const bool kDecoderOpsRegistered = register_ops(decoder_ops());

}  // namespace

bool is_image_decoder(const Op& op) { return std::ranges::count(kImageDecoders, op.name) != 0; }

ImageDecoding image_decoding_of(std::string_view op, const Attrs& attrs) {
  const int64_t channels = attrs.find_as<int64_t>("channels").value_or(op == "decode_gif" ? 3 : 0);
  if (channels != 0 && channels != 1 && channels != 3 && channels != 4) {
    invalid("channels must be 0, 1, 3 or 4, got {}", channels);
  }
  const DType dtype = attrs.find_as<DType>("dtype").value_or(DType::kUInt8);
  if (dtype != DType::kUInt8 && dtype != DType::kUInt16 && dtype != DType::kFloat32) {
    fail(Code::kWrongType, "dtype must be uint8, uint16 or float32, got {}", dtype);
  }
  return {.channels = static_cast<int>(channels),
          .dtype = dtype,
          .frames = frames_decoded_by(op, attrs),
          .upright = attrs.flag("apply_exif_orientation"),
          .jpeg = jpeg_decoding_of(attrs)};
}

void write_image_shape(const Shape& shape, DType dtype, Slot& out) {
  Tensor& dims = out.allocate(dtype, {shape.rank()});
  if (dtype == DType::kInt64) {
    std::ranges::copy(shape, dims.mutable_data<int64_t>());
    return;
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > INT32_MAX) invalid("{} does not fit int32", shape[axis]);
    dims.mutable_data<int32_t>()[axis] = static_cast<int32_t>(shape[axis]);
  }
}

}  // namespace feedline
