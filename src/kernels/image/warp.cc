#include "kernels/image/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/dtypes.h"
#include "kernels/chain.h"

namespace feedline::imaging {
namespace {

// Finds where the rows of the result come from.
class InverseMotion {
 public:
  // The long double functions have no variants by instruction set.
  InverseMotion(const Motion& motion, int64_t height, int64_t width)
      : motion_(motion),
        sine_(static_cast<double>(sinl(motion.angle))),
        cosine_(static_cast<double>(cosl(motion.angle))),
        centre_{static_cast<double>(height - 1) / 2, static_cast<double>(width - 1) / 2} {}

  SampleLine line_of(int64_t row) const {
    const Point start = undo(static_cast<double>(row) - centre_[0] - motion_.translate[0],
                             -centre_[1] - motion_.translate[1]);
    const Point step = undo(0, 1);
    return {{bounded(start[0] + centre_[0]), bounded(start[1] + centre_[1])},
            {bounded(step[0]), bounded(step[1])}};
  }

 private:
  using Point = std::array<double, 2>;

  // No coordinate may overflow, and so become NaN.
  static float bounded(double x) { return static_cast<float>(std::clamp(x, -1e18, 1e18)); }

  Point undo(double y, double x) const {
    Point point = {(sine_ * x) + (cosine_ * y), (cosine_ * x) - (sine_ * y)};
    point[0] -= motion_.shear[0] * point[1];
    point[1] -= motion_.shear[1] * point[0];
    return {point[0] / motion_.scale, point[1] / motion_.scale};
  }

  Motion motion_;
  double sine_;
  double cosine_;
  Point centre_;
};

// A constant size makes each copy one move. It may be more than a pixel, by kWarpSlack at most.
template <size_t kCopied>
void copy_samples(const std::byte* image, size_t pixel_size, std::span<const int32_t> pixels,
                  std::byte* out) {
  for (const int32_t pixel : pixels) {
    std::memcpy(out, image + (pixel * pixel_size), kCopied > 0 ? kCopied : pixel_size);
    out += pixel_size;
  }
}

void warp_directly(const Tensor& images, std::span<const Motion> motions, const WarpStyle& style,
                   const Tensor& fill, Slot& out) {
  const int64_t* dims = images.shape().end() - 3;
  const auto [height, width, channels] = std::array{dims[0], dims[1], dims[2]};
  const int64_t pixel_size = channels * fill.byte_size();
  const int64_t row_size = width * pixel_size;
  const int64_t image_size = height * row_size;
  std::byte* to = out.allocate(images.dtype(), images.shape()).mutable_data();
  if (images.size() == 0) return;

  // With the constant as one more pixel of a copy, and slack after it, the loops need no branch.
  Tensor padded(DType::kUInt8, {image_size + pixel_size + kWarpSlack});
  std::byte* image = padded.mutable_data();
  for (int64_t i = 0; i < channels; ++i) {
    std::memcpy(image + image_size + (i * fill.byte_size()), fill.data(), fill.byte_size());
  }
  std::memset(image + image_size + pixel_size, 0, kWarpSlack);
  std::vector<std::byte> row(row_size + kWarpSlack);
  Samples samples{.down = std::vector<float>(width), .across = std::vector<float>(width)};
  samples.corners.fill(std::vector<int32_t>(width));
  const auto copy = pixel_size <= kWarpSlack ? copy_samples<kWarpSlack> : copy_samples<0>;

  for (size_t i = 0; i < motions.size(); ++i) {
    std::memcpy(image, images.data() + (i * image_size), image_size);
    const InverseMotion inverse(motions[i], height, width);
    for (int64_t y = 0; y < height; ++y, to += row_size) {
      find_samples(inverse.line_of(y), height, width, style.fill_mode, style.blends, samples);
      if (style.blends) {
        blend_samples(images.dtype(), image, channels, samples, row.data());
      } else {
        copy(image, pixel_size, samples.corners[0], row.data());
      }
      std::memcpy(to, row.data(), row_size);
    }
  }
}

}  // namespace

void warp(const Tensor& images, std::span<const Motion> motions, const WarpStyle& style,
          const Tensor& fill, Slot& out) {
  const DType dtype = images.dtype();
  if (!style.blends || dtype == DType::kUInt8 || dtype == DType::kFloat32) {
    warp_directly(images, motions, style, fill, out);
    return;
  }
  Slot floats;
  warp_directly(cast_tensor(images, DType::kFloat32), motions, style,
                cast_tensor(fill, DType::kFloat32), floats);
  Chain chain;
  const Chain::Term blended = chain.operand(DType::kFloat32);
  chain.cast(is_floating(dtype) ? blended : chain.apply(Math::kRound, {blended}), dtype);
  chain.run(std::array{&floats.value()}, out);
}

}  // namespace feedline::imaging
