#include "kernels/image/random_boxes.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace feedline::imaging {
namespace {

// Rounds to even. A length that no image has stays one, whatever the ratio that gave it.
int64_t to_pixels(double length) { return std::llrint(std::min(length, 0x1p31)); }

float area_of(const CropBox& box) { return static_cast<float>(box.height * box.width); }

float covered_fraction(const CropBox& object, const CropBox& crop) {
  const auto shared = [](int64_t a, int64_t a_length, int64_t b, int64_t b_length) {
    return std::max<int64_t>(std::min(a + a_length, b + b_length) - std::max(a, b), 0);
  };
  return area_of({.height = shared(object.top, object.height, crop.top, crop.height),
                  .width = shared(object.left, object.width, crop.left, crop.width)}) /
         area_of(object);
}

std::optional<CropBox> try_distorted_box(int64_t height, int64_t width, const CropLimits& limits,
                                         DrawSequence& draws) {
  const auto ratio = static_cast<float>(draws.between(limits.least_ratio, limits.most_ratio));
  const auto with_height = [&](int64_t rows) {
    return CropBox{.height = rows, .width = to_pixels(static_cast<float>(rows) * ratio)};
  };
  const float least = limits.least_area * static_cast<float>(width) * static_cast<float>(height);
  const float most = limits.most_area * static_cast<float>(width) * static_cast<float>(height);

  int64_t tallest = std::min(height, to_pixels(std::sqrt(most / ratio)));
  if (with_height(tallest).width > width) {
    tallest = to_pixels(std::floor((static_cast<double>(width) + 0.5) / ratio));
    if (with_height(tallest).width > width) --tallest;
  }
  const int64_t shortest = std::min(tallest, to_pixels(std::sqrt(least / ratio)));
  CropBox box = with_height(shortest + draws.integer(tallest - shortest + 1));
  // Rounding may have left the range of areas by a row.
  if (area_of(box) < least) box = with_height(box.height + 1);
  if (area_of(box) > most) box = with_height(box.height - 1);
  const bool fits = box.height > 0 && box.height <= height && box.width > 0 && box.width <= width;
  if (!fits || area_of(box) < least || area_of(box) > most) return std::nullopt;

  // As in TensorFlow, the last offset that would fit is never drawn.
  box.top = draws.integer(height - box.height);
  box.left = draws.integer(width - box.width);
  return box;
}

}  // namespace

CropBox draw_distorted_box(int64_t height, int64_t width, const CropLimits& limits,
                           std::span<const CropBox> objects, float least_covered,
                           DrawSequence& draws) {
  for (int64_t attempt = 0; attempt < limits.attempts; ++attempt) {
    const std::optional<CropBox> box = try_distorted_box(height, width, limits, draws);
    if (box && std::ranges::any_of(objects, [&](const CropBox& object) {
          return area_of(object) >= 1 && covered_fraction(object, *box) >= least_covered;
        })) {
      return *box;
    }
  }
  return {.height = height, .width = width};
}

CropBox draw_training_box(int64_t height, int64_t width, const CropLimits& limits,
                          DrawSequence& draws) {
  const auto rows = static_cast<double>(height);
  const auto columns = static_cast<double>(width);
  // The long double functions have no variants by instruction set.
  const auto spread = static_cast<double>(logl(double{limits.most_ratio} / limits.least_ratio));
  for (int64_t attempt = 0; attempt < limits.attempts; ++attempt) {
    const double area = rows * columns * draws.between(limits.least_area, limits.most_area);
    const double ratio = limits.least_ratio * static_cast<double>(expl(draws.between(0, spread)));
    CropBox box{.height = to_pixels(std::sqrt(area / ratio)),
                .width = to_pixels(std::sqrt(area * ratio))};
    if (box.height < 1 || box.height > height || box.width < 1 || box.width > width) continue;
    box.top = draws.integer(height - box.height + 1);
    box.left = draws.integer(width - box.width + 1);
    return box;
  }
  const int64_t kept_rows = std::clamp<int64_t>(to_pixels(columns / limits.least_ratio), 1, height);
  const int64_t kept_columns = std::clamp<int64_t>(to_pixels(rows * limits.most_ratio), 1, width);
  return {(height - kept_rows) / 2, (width - kept_columns) / 2, kept_rows, kept_columns};
}

}  // namespace feedline::imaging
