// Ops that encode images.

#include "kernels/codecs/encoders.h"

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

int attribute_between(const Attrs& attrs, std::string_view name, int low, int high, int absent) {
  const int64_t value = attrs.find_as<int64_t>(name).value_or(absent);
  if (value < low || value > high) invalid("{} must be {} to {}, got {}", name, low, high, value);
  return static_cast<int>(value);
}

// `shape` ends with height, width and channels.
void require_pixels_to_encode(const Shape& shape) {
  if (shape[shape.rank() - 3] == 0 || shape[shape.rank() - 2] == 0) {
    invalid("the image has no pixels: its shape is {}", shape);
  }
}

JpegEncoding jpeg_encoding_of(const Attrs& attrs) {
  const std::string unit = attrs.find_as<std::string>("density_unit").value_or("in");
  if (unit != "in" && unit != "cm") invalid("density_unit must be 'in' or 'cm', got '{}'", unit);
  return {.quality = attribute_between(attrs, "quality", 0, 100, 95),
          .progressive = attrs.flag("progressive"),
          .optimize_size = attrs.flag("optimize_size"),
          .chroma_downsampling = attrs.find_as<int64_t>("chroma_downsampling").value_or(1) != 0,
          .density_per_cm = unit == "cm",
          .x_density = attribute_between(attrs, "x_density", 0, UINT16_MAX, 300),
          .y_density = attribute_between(attrs, "y_density", 0, UINT16_MAX, 300),
          .xmp_metadata = attrs.find_as<std::string>("xmp_metadata").value_or("")};
}

std::string jpeg_format_of(const Attrs& attrs) {
  std::string format = attrs.find_as<std::string>("format").value_or("");
  if (!format.empty() && format != "grayscale" && format != "rgb") {
    invalid("format must be '', 'grayscale' or 'rgb', got '{}'", format);
  }
  return format;
}

void check_jpeg_input(const Shape& shape, std::string_view format) {
  const auto fits = [&](std::string_view name, int64_t channels) {
    return (format.empty() || format == name) &&
           shape.is_compatible_with({Shape::kUnknown, Shape::kUnknown, channels});
  };
  if (!fits("grayscale", 1) && !fits("rgb", 3)) {
    invalid(
        "the image must be [height, width, 1] for 'grayscale' or [height, width, 3] for 'rgb', "
        "got shape {}",
        shape);
  }
  if (shape.has_rank()) require_pixels_to_encode(shape);
}

std::vector<ValueInfo> infer_encode_jpeg(const OpUse& use) {
  if (use.dtype(0) != DType::kUInt8) {
    fail(Code::kWrongType, "the image must be uint8, got {}", use.dtype(0));
  }
  jpeg_encoding_of(use.attrs);
  check_jpeg_input(use.shape(0), jpeg_format_of(use.attrs));
  return one_output(DType::kString, Shape());
}

Kernel prepare_encode_jpeg(const OpUse& use) {
  return [options = jpeg_encoding_of(use.attrs),
          format = jpeg_format_of(use.attrs)](const Call& call) {
    check_jpeg_input(call.input(0).shape(), format);
    call.output().assign_scalar(encode_jpeg(call.input(0), options));
  };
}

int png_compression_of(const Attrs& attrs) {
  return attribute_between(attrs, "compression", -1, 9, -1);
}

// One file for each image of a batch.
Shape png_files_shape(const Shape& images) {
  if (!images.has_rank()) return images;
  const int rank = images.rank();
  if (rank < 3 || images[rank - 1] == 0 || images[rank - 1] > 4) {
    invalid("the image must be [..., height, width, 1 to 4 channels], got shape {}", images);
  }
  require_pixels_to_encode(images);
  return Shape(std::span(images.begin(), images.end() - 3));
}

std::vector<ValueInfo> infer_encode_png(const OpUse& use) {
  if (use.dtype(0) != DType::kUInt8 && use.dtype(0) != DType::kUInt16) {
    fail(Code::kWrongType, "the image must be uint8 or uint16, got {}", use.dtype(0));
  }
  png_compression_of(use.attrs);
  return one_output(DType::kString, png_files_shape(use.shape(0)));
}

Kernel prepare_encode_png(const OpUse& use) {
  return [compression = png_compression_of(use.attrs)](const Call& call) {
    const Shape& shape = call.input(0).shape();
    Tensor& files = call.output().allocate(DType::kString, png_files_shape(shape));
    const Tensor images = call.input(0).reshaped(
        Shape(std::span(shape.end() - 3, shape.end())).with_inserted(0, files.size()));
    for (int64_t i = 0; i < files.size(); ++i) {
      files.mutable_data<Bytes>()[i] = encode_png(images.row(i), compression);
    }
  };
}

const bool kEncoderOpsRegistered = register_ops({
    {.name = "encode_jpeg", .infer = infer_encode_jpeg, .prepare = prepare_encode_jpeg},
    {.name = "encode_png", .infer = infer_encode_png, .prepare = prepare_encode_png},
});

}  // namespace
}  // namespace feedline
