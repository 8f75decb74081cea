#include "kernels/codecs/png_filters.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fail.h"

namespace feedline {
namespace {

enum PngFilter : uint8_t { kNoFilter, kSubFilter, kUpFilter, kAverageFilter, kPaethFilter };

// Whichever of the three is nearest to left + above - corner, with no branch and a short chain of
// steps from `left`, which the pixel before has only just given.
int paeth_prediction(int left, int above, int corner) {
  const int threshold = (3 * corner) - above - left;
  const int low = std::min(left, above);
  const int high = std::max(left, above);
  const int unless_high = high <= threshold ? low : corner;
  return threshold <= low ? high : unless_high;
}

// Adds `predict(left, above, corner)` to each byte. The pixel to the left stays in registers.
template <int kPixel, class Predict>
void add_predictions(const uint8_t* __restrict in, const uint8_t* __restrict above, int64_t size,
                     uint8_t* __restrict out, Predict predict) {
  std::array<int, kPixel> left{};
  std::array<int, kPixel> corner{};
  for (int64_t i = 0; i < size; i += kPixel) {
#pragma GCC unroll 8
    for (int c = 0; c < kPixel; ++c) {
      const int up = above[i + c];
      left[c] = (in[i + c] + predict(left[c], up, corner[c])) & 0xff;
      out[i + c] = static_cast<uint8_t>(left[c]);
      corner[c] = up;
    }
  }
}

template <int kPixel>
void unfilter_rows_of(const uint8_t* in, int64_t rows, int64_t size, uint8_t* out) {
  // Above the first row lie zeros. Those filters that would read them become simpler ones.
  const uint8_t* above = in;
  for (int64_t y = 0; y < rows; ++y, in += size, above = out, out += size) {
    const uint8_t filter = *in++;
    const auto add = [&](auto predict) { add_predictions<kPixel>(in, above, size, out, predict); };
    if (filter == kNoFilter || (filter == kUpFilter && y == 0)) {
      std::memcpy(out, in, size);
    } else if (filter == kSubFilter || (filter == kPaethFilter && y == 0)) {
      add([](int left, int, int) { return left; });
    } else if (filter == kUpFilter) {
      add_predictions<1>(in, above, size, out, [](int, int up, int) { return up; });
    } else if (filter == kPaethFilter) {
      add([](int left, int up, int corner) { return paeth_prediction(left, up, corner); });
    } else if (filter == kAverageFilter && y == 0) {
      add([](int left, int, int) { return left >> 1; });
    } else if (filter == kAverageFilter) {
      add([](int left, int up, int) { return (left + up) >> 1; });
    } else {
      invalid("the PNG is not valid: row {} has the unknown filter {}", y, filter);
    }
  }
}

}  // namespace

void unfilter_png_rows(const uint8_t* filtered, int64_t rows, int64_t row_size, int pixel_size,
                       uint8_t* out) {
  // By pixel size. PNG has none of 5 or 7 bytes.
  static constexpr std::array<void (*)(const uint8_t*, int64_t, int64_t, uint8_t*), 9> kLoops = {
      nullptr,
      unfilter_rows_of<1>,
      unfilter_rows_of<2>,
      unfilter_rows_of<3>,
      unfilter_rows_of<4>,
      nullptr,
      unfilter_rows_of<6>,
      nullptr,
      unfilter_rows_of<8>};
  kLoops.at(pixel_size)(filtered, rows, row_size, out);
}

}  // namespace feedline
