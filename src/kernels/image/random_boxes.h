#pragma once

#include <cstdint>
#include <span>

#include "base/random.h"

// Random crops of an image of `height` by `width` pixels, both positive and below 2^31.
namespace feedline::imaging {

// The words of a stream, one at a time.
class DrawSequence {
 public:
  // The key is changed, so that a box is independent of a flip or a tint with the same seed.
  explicit DrawSequence(const RandomStream& stream)
      : stream_{mix(stream.key, 1), stream.position} {}

  // In [0, bound), or 0 if that is empty.
  int64_t integer(int64_t bound) { return static_cast<int64_t>(below(bound, next())); }
  double between(double low, double high) {
    return low + ((high - low) * static_cast<double>(next() >> 11) * 0x1p-53);
  }

 private:
  uint64_t next() {
    uint64_t word = 0;
    stream_.fill({&word, 1}, taken_++);
    return word;
  }

  RandomStream stream_;
  uint64_t taken_ = 0;
};

struct CropBox {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
};

struct CropLimits {
  // Positive: width over height, and fractions of the image's area.
  float least_ratio = 0;
  float most_ratio = 0;
  float least_area = 0;
  float most_area = 0;
  int64_t attempts = 0;
};

// TensorFlow's distribution: the ratio is uniform, and then so is the height. The box must hold
// `least_covered` of one of the `objects`. If no attempt succeeds, it is the whole image.
CropBox draw_distorted_box(int64_t height, int64_t width, const CropLimits& limits,
                           std::span<const CropBox> objects, float least_covered,
                           DrawSequence& draws);

// The usual distribution for training: the area is uniform, and so is the logarithm of the ratio.
// If no attempt fits, it is the largest central box whose ratio is allowed.
CropBox draw_training_box(int64_t height, int64_t width, const CropLimits& limits,
                          DrawSequence& draws);

}  // namespace feedline::imaging
