#include "kernels/codecs/decoder.h"

#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "kernels/codecs/samples.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

// In the order of ImageFormat.
constexpr std::array<std::unique_ptr<ImageReader> (*)(), kNumImageFormats> kReaderMakers = {
    make_jpeg_reader, make_png_reader, make_gif_reader, make_bmp_reader, make_webp_reader};

void require_believable_size(const ImageInfo& info, size_t file_size) {
  // A smaller claim costs little to put to the test.
  constexpr int64_t kAlwaysBelieved = int64_t{1} << 22;
  const int64_t pixels = info.stored_height * info.stored_width;
  int64_t total = 0;
  if (__builtin_mul_overflow(pixels, info.frames, &total)) total = INT64_MAX;
  require_within(Limit::kImagePixels, total, "the image");
  if (pixels > kAlwaysBelieved && info.densest > 0 &&
      std::cmp_greater(pixels / info.densest, file_size)) {
    invalid("the image claims {} by {} pixels, which its {} bytes cannot hold", info.stored_width,
            info.stored_height, file_size);
  }
}

// Where the values of the upright image lie among those that are stored.
Strides upright_strides(const Shape& stored, const Orientation& orientation) {
  Strides strides = Strides::row_major(stored);
  const int rows = stored.rank() - 3;
  const auto mirror = [&](int axis) {
    strides.offset += (stored[axis] - 1) * strides.steps[axis];
    strides.steps[axis] = -strides.steps[axis];
  };
  if (orientation.mirrors_rows) mirror(rows);
  if (orientation.mirrors_columns) mirror(rows + 1);
  if (orientation.transposes) std::swap(strides.steps[rows], strides.steps[rows + 1]);
  return strides;
}

}  // namespace

void ImageDecoder::read_header(std::string_view file) {
  format_ = image_format_of(file);
  const auto index = static_cast<size_t>(format_);
  if (!readers_[index]) readers_[index] = kReaderMakers[index]();
  reader_ = readers_[index].get();
  const bool may_move = format_ == ImageFormat::kGif || format_ == ImageFormat::kWebp;
  has_frame_axis_ =
      options_.frames == Frames::kAll || (options_.frames == Frames::kByFormat && may_move);
  info_ = reader_->open(
      file, {.channels = options_.channels, .all_frames = has_frame_axis_, .jpeg = options_.jpeg});
}

Shape ImageDecoder::inspect(std::string_view file) {
  read_header(file);
  return {info_.height, info_.width, info_.is_cmyk ? 4 : info_.channels};
}

const Shape& ImageDecoder::open(std::string_view file) {
  read_header(file);
  if (info_.is_animated && options_.frames == Frames::kOnly) {
    invalid("the image is animated: decode_image gives all its frames, or the first");
  }
  require_believable_size(info_, file.size());
  orientation_ = options_.upright ? exif_orientation(info_.exif) : Orientation();
  shape_ = shape_as_read();
  const int last = shape_.rank() - 1;
  if (options_.channels != 0) shape_[last] = options_.channels;
  if (orientation_.transposes) std::swap(shape_[last - 2], shape_[last - 1]);
  return shape_;
}

void ImageDecoder::read(Slot& out) {
  if (orientation_ != Orientation()) {
    read_box(has_frame_axis_ ? Shape{0, 0, 0, 0} : Shape{0, 0, 0}, shape_, out);
  } else if (needs_converting()) {
    convert(read_whole(), out);
  } else {
    reader_->read(out.allocate(info_.dtype, shape_).mutable_data<uint8_t>());
  }
}

void ImageDecoder::read_box(const Shape& corner, const Shape& size, Slot& out) {
  if (reader_->reads_windows() && !has_frame_axis_ && orientation_ == Orientation() &&
      size[2] == shape_[2] && size.num_elements() > 0) {
    Slot unconverted;
    Tensor& pixels = (needs_converting() ? unconverted : out)
                         .allocate(info_.dtype, {size[0], size[1], info_.channels});
    reader_->read_window({corner[0], corner[1], size[0], size[1]}, pixels.mutable_data<uint8_t>());
    if (needs_converting()) convert(pixels, out);
    return;
  }
  Tensor whole = read_whole();
  if (needs_converting()) {
    Slot converted;
    convert(std::move(whole), converted);
    whole = converted.take();
  }
  Strides strides = upright_strides(whole.shape(), orientation_);
  for (int axis = 0; axis < corner.rank(); ++axis) {
    strides.offset += corner[axis] * strides.steps[axis];
  }
  copy_box(size, whole, strides, out.allocate(options_.dtype, size), Strides::row_major(size));
}

Shape ImageDecoder::shape_as_read() const {
  return has_frame_axis_ ? Shape{info_.frames, info_.height, info_.width, info_.channels}
                         : Shape{info_.height, info_.width, info_.channels};
}

Tensor ImageDecoder::read_whole() {
  Tensor pixels(info_.dtype, shape_as_read());
  reader_->read(pixels.mutable_data<uint8_t>());
  return pixels;
}

bool ImageDecoder::needs_converting() const {
  return info_.dtype != options_.dtype || info_.channels != shape_[shape_.rank() - 1];
}

void ImageDecoder::convert(Tensor pixels, Slot& out) const {
  Shape shape = pixels.shape();
  const int last = shape.rank() - 1;
  shape[last] = shape_[last];
  if (info_.dtype == options_.dtype) {
    convert_channels(pixels, info_.gamma, out.allocate(options_.dtype, shape));
    return;
  }
  if (shape != pixels.shape()) {
    Tensor regrouped(info_.dtype, shape);
    convert_channels(pixels, info_.gamma, regrouped);
    pixels = std::move(regrouped);
  }
  convert_depth(pixels, format_ == ImageFormat::kPng, out.allocate(options_.dtype, shape));
}

}  // namespace feedline
