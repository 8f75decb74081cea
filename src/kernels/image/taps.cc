#include "kernels/image/taps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/fail.h"
#include "kernels/loop.h"

namespace feedline::imaging {
namespace {

float ratio_of(int64_t a, int64_t b) { return static_cast<float>(a) / static_cast<float>(b); }
float centre_of(int64_t pixel) { return static_cast<float>(pixel) + 0.5F; }

// The baseline instruction set has no rounding, and the library's costs a call.
int64_t floor_of(float x) {
  const auto whole = static_cast<int64_t>(x);
  return whole - int64_t{static_cast<float>(whole) > x};
}
int64_t ceil_of(float x) { return -floor_of(-x); }

int64_t inside(int64_t pixel, int64_t size) { return std::clamp<int64_t>(pixel, 0, size - 1); }

// sin(pi x) / (pi x), for x >= 0. The C library's sine has variants by instruction set.
float sinc(float x) {
  const auto nearest = static_cast<int32_t>(x + 0.5F);  // NOLINT(bugprone-incorrect-roundings)
  const float angle = (x - static_cast<float>(nearest)) * std::numbers::pi_v<float>;
  float series = 1;
#pragma GCC unroll 6
  for (int n = 12; n > 0; n -= 2) {
    series = 1 - (angle * angle * series * (1.0F / static_cast<float>(n * (n + 1))));
  }
  const float sine = series * (nearest % 2 == 0 ? angle : -angle);
  return x > 0 ? sine / (x * std::numbers::pi_v<float>) : 1;
}

template <int kRadius>
float lanczos(float x) {
  const float weight = sinc(x) * sinc(x / kRadius);
  return x < kRadius ? weight : 0;
}

float triangle(float x) { return std::max(1 - x, 0.0F); }

// Mitchell and Netravali's family of cubics, with B = kB / 6 and C = kC / 6.
template <int kB, int kC, class T = float>
T cubic(T x) {
  const auto term = [](int sixths) { return static_cast<T>(sixths) / 36; };
  const T near =
      ((term(72 - (9 * kB) - (6 * kC)) * x + term(-108 + (12 * kB) + (6 * kC))) * x * x) +
      term(36 - (2 * kB));
  const T slope = (term(-kB - (6 * kC)) * x + term((6 * kB) + (30 * kC))) * x;
  const T far = ((slope + term((-12 * kB) - (48 * kC))) * x) + term((8 * kB) + (24 * kC));
  const T outer = x < 2 ? far : 0;
  return x < 1 ? near : outer;
}

template <float (*kFilter)(float)>
void apply_filter(std::vector<float>& distances) {
  for (float& x : distances) x = kFilter(x);
}

// A deviation of 1/2, cut off at three of them.
void apply_gaussian(std::vector<float>& distances) {
  std::vector<float> exponents = distances;
  for (float& x : exponents) x = x < 1.5F ? -2 * x * x : -INFINITY;
  const std::array<const void*, 1> operands = {exponents.data()};
  find_loop(Math::kExp, DType::kFloat32)(operands.data(), distances.data(), distances.size());
}

struct MethodEntry {
  std::string_view name;
  float radius = 0;
  void (*weigh)(std::vector<float>& distances) = nullptr;
};

// In the order of ResizeMethod.
constexpr std::array<MethodEntry, 8> kResizeMethods = {{
    {"nearest"},
    {"bilinear", 1, apply_filter<triangle>},
    {"bicubic", 2, apply_filter<cubic<0, 3>>},
    {"area"},
    {"lanczos3", 3, apply_filter<lanczos<3>>},
    {"lanczos5", 5, apply_filter<lanczos<5>>},
    {"gaussian", 1.5, apply_gaussian},
    {"mitchellcubic", 2, apply_filter<cubic<2, 2>>},
}};

// Adds the window from `first` to `last`, cut to the input, with `weight(pixel)` for each pixel.
template <class Weight>
void add_window(int64_t first, int64_t last, int64_t in, Taps& taps, const Weight& weight) {
  first = inside(first, in);
  last = std::max(first, inside(last, in));
  taps.windows.push_back({first, last - first + 1, std::ssize(taps.weights)});
  for (int64_t pixel = first; pixel <= last; ++pixel) taps.weights.push_back(weight(pixel));
}

void normalise_windows(Taps& taps) {
  for (const Window& window : taps.windows) {
    const std::span weights = std::span(taps.weights).subspan(window.weights, window.count);
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    const float scale = sum == 0 ? 0 : 1 / sum;
    for (float& weight : weights) weight *= scale;
  }
}

void find_filter_taps(const MethodEntry& filter, bool antialias, int64_t in, int64_t out,
                      Taps& taps) {
  const float step = 1 / ratio_of(out, in);
  const float widening = antialias ? std::max(step, 1.0F) : 1;
  const float reach = filter.radius * widening;
  const float narrowing = 1 / widening;
  for (int64_t i = 0; i < out; ++i) {
    const float centre = centre_of(i) * step;
    add_window(ceil_of(centre - reach - 0.5F), floor_of(centre + reach - 0.5F), in, taps,
               [&](int64_t pixel) { return std::abs((centre_of(pixel) - centre) * narrowing); });
  }
  filter.weigh(taps.weights);
  normalise_windows(taps);
}

// Without antialiasing, TensorFlow rounds the phase to 1/1024 of a pixel.
void find_bicubic_taps(int64_t in, int64_t out, Taps& taps) {
  constexpr float kPhases = 1024;
  const float step = ratio_of(in, out);
  for (int64_t i = 0; i < out; ++i) {
    const float coordinate = (centre_of(i) * step) - 0.5F;
    const int64_t base = floor_of(coordinate);
    const double phase = std::rint((coordinate - static_cast<float>(base)) * kPhases) / kPhases;
    add_window(base - 1, base + 2, in, taps, [&](int64_t pixel) {
      return static_cast<float>(cubic<0, 3>(std::abs(static_cast<double>(pixel - base) - phase)));
    });
  }
  normalise_windows(taps);
}

// A pixel counts by how much of it the output covers. The last one reaches on for ever, since
// rounding may push the last output past it.
void find_area_taps(int64_t in, int64_t out, Taps& taps) {
  const float step = ratio_of(in, out);
  for (int64_t i = 0; i < out; ++i) {
    const float begin = static_cast<float>(i) * step;
    const float end = static_cast<float>(i + 1) * step;
    add_window(floor_of(begin), ceil_of(end) - 1, in, taps, [&](int64_t pixel) {
      const auto left = static_cast<float>(pixel);
      if (left < begin && left + 1 > end) return 1.0F;
      return ((pixel == in - 1 ? end : std::min(end, left + 1)) - std::max(begin, left)) / step;
    });
  }
}

}  // namespace

ResizeMethod resize_method(std::string_view name) {
  std::vector<std::string_view> names;
  for (const MethodEntry& entry : kResizeMethods) {
    if (entry.name == name) return static_cast<ResizeMethod>(names.size());
    names.push_back(entry.name);
  }
  invalid("method must be one of {}; got '{}'", join(names), name);
}

void find_nearest(int64_t in, int64_t out, std::vector<int64_t>& positions) {
  const float step = ratio_of(in, out);
  positions.resize(out);
  for (int64_t i = 0; i < out; ++i) {
    positions[i] = std::min(static_cast<int64_t>(centre_of(i) * step), in - 1);
  }
}

Lerp lerp_at(float coordinate, int64_t size) {
  const int64_t low = floor_of(coordinate);
  const float t = coordinate - static_cast<float>(low);
  return {inside(low, size), inside(low + int64_t{t > 0}, size), t};
}

void find_lerps(int64_t in, int64_t out, std::vector<Lerp>& lerps) {
  const float step = ratio_of(in, out);
  lerps.resize(out);
  for (int64_t i = 0; i < out; ++i) lerps[i] = lerp_at((centre_of(i) * step) - 0.5F, in);
}

float find_coverage(int64_t in, int64_t out, Taps& taps) {
  taps.windows.clear();
  taps.weights.clear();
  const float step = ratio_of(in, out);
  for (int64_t i = 0; i < out; ++i) {
    const float begin = static_cast<float>(i) * step;
    const float end = static_cast<float>(i + 1) * step;
    add_window(floor_of(begin), ceil_of(end) - 1, in + 1, taps, [&](int64_t pixel) {
      const auto left = static_cast<float>(pixel);
      if (left < begin && left + 1 > end) return step;
      return std::min(end, left + 1) - std::max(begin, left);
    });
  }
  return step;
}

void find_taps(ResizeMethod method, bool antialias, int64_t in, int64_t out, Taps& taps) {
  taps.windows.clear();
  taps.weights.clear();
  if (method == ResizeMethod::kArea) {
    find_area_taps(in, out, taps);
  } else if (method == ResizeMethod::kBicubic && !antialias) {
    find_bicubic_taps(in, out, taps);
  } else {
    find_filter_taps(kResizeMethods.at(static_cast<size_t>(method)), antialias, in, out, taps);
  }
}

}  // namespace feedline::imaging
