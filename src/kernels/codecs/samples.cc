#include "kernels/codecs/samples.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace feedline {
namespace {

template <int kChannels>
void look_up_pixels(const uint8_t* indexes, int bits, int64_t count, const Palette& palette,
                    uint8_t* out) {
  const unsigned mask = (1U << bits) - 1;
  for (int64_t i = 0; i < count; ++i, out += kChannels) {
    const int64_t bit = i * bits;
    const unsigned index = (indexes[bit >> 3] >> (8 - bits - (bit & 7))) & mask;
    std::memcpy(out, palette[index].data(), kChannels);
  }
}

// The weights of BT.601 in 15 bits.
uint32_t weigh_colours(uint32_t red, uint32_t green, uint32_t blue) {
  return (9797 * red) + (19234 * green) + (3737 * blue);
}
constexpr int kLumaBits = 15;
constexpr uint32_t kLumaHalf = 1U << (kLumaBits - 1);

// An exponent within 5% of 1 counts as 1, as in libpng.
bool is_near_one(double exponent) { return exponent >= 0.95 && exponent <= 1.05; }

template <class T>
std::vector<T> power_table(double exponent) {
  constexpr double kTop = std::numeric_limits<T>::max();
  if (is_near_one(exponent)) exponent = 1;
  std::vector<T> table(size_t{std::numeric_limits<T>::max()} + 1);
  for (size_t i = 0; i < table.size(); ++i) {
    table[i] =
        static_cast<T>(std::lround(kTop * std::pow(static_cast<double>(i) / kTop, exponent)));
  }
  return table;
}

template <class T>
void mix_to_grey(const T* in, int step, int64_t count, double gamma, T* out) {
  if (is_near_one(gamma) && is_near_one(1 / gamma)) {
    constexpr uint32_t kRounding = sizeof(T) == 1 ? 0 : kLumaHalf;
    for (int64_t i = 0; i < count; ++i, in += step) {
      out[i] = static_cast<T>((weigh_colours(in[0], in[1], in[2]) + kRounding) >> kLumaBits);
    }
    return;
  }
  const std::vector<T> linear = power_table<T>(1 / gamma);
  const std::vector<T> encoded = power_table<T>(gamma);
  for (int64_t i = 0; i < count; ++i, in += step) {
    const uint32_t light = weigh_colours(linear[in[0]], linear[in[1]], linear[in[2]]);
    out[i] = in[0] == in[1] && in[0] == in[2] ? in[0] : encoded[(light + kLumaHalf) >> kLumaBits];
  }
}

template <class T, int kTo>
void copy_channels(const T* __restrict in, int from, int64_t count, T* __restrict out) {
  const int next_colour = from >= 3 ? 1 : 0;
  const bool has_alpha = from % 2 == 0;
  for (int64_t i = 0; i < count; ++i, in += from, out += kTo) {
    for (int c = 0; c < std::min(kTo, 3); ++c) out[c] = in[c * next_colour];
    if constexpr (kTo == 4) out[3] = has_alpha ? in[from - 1] : std::numeric_limits<T>::max();
  }
}

template <class T>
void convert_channels_of(const Tensor& in, double gamma, Tensor& out) {
  const int last = in.shape().rank() - 1;
  const auto from = static_cast<int>(in.shape()[last]);
  const int64_t to = out.shape()[last];
  const int64_t count = in.size() / from;
  if (to == 4) {
    copy_channels<T, 4>(in.data<T>(), from, count, out.mutable_data<T>());
  } else if (to == 3) {
    copy_channels<T, 3>(in.data<T>(), from, count, out.mutable_data<T>());
  } else if (from < 3) {
    copy_channels<T, 1>(in.data<T>(), from, count, out.mutable_data<T>());
  } else {
    mix_to_grey(in.data<T>(), from, count, gamma, out.mutable_data<T>());
  }
}

template <class From, class To, class Convert>
void convert_samples(const Tensor& in, Tensor& out, Convert convert) {
  std::transform(in.data<From>(), in.data<From>() + in.size(), out.mutable_data<To>(),
                 [=](From x) { return static_cast<To>(convert(x)); });
}

}  // namespace

void look_up_row(const uint8_t* indexes, int bits, int64_t count, const Palette& palette,
                 int channels, uint8_t* out) {
  if (channels == 1) {
    look_up_pixels<1>(indexes, bits, count, palette, out);
  } else if (channels == 3) {
    look_up_pixels<3>(indexes, bits, count, palette, out);
  } else {
    look_up_pixels<4>(indexes, bits, count, palette, out);
  }
}

void convert_channels(const Tensor& in, double gamma, Tensor& out) {
  if (in.dtype() == DType::kUInt8) {
    convert_channels_of<uint8_t>(in, gamma, out);
  } else {
    convert_channels_of<uint16_t>(in, gamma, out);
  }
}

void convert_depth(const Tensor& in, bool repeats_bytes, Tensor& out) {
  constexpr auto kPerByte = static_cast<float>(1.0 / 255);
  constexpr auto kPerWord = static_cast<float>(1.0 / 65535);
  const bool to_float = out.dtype() == DType::kFloat32;
  if (in.dtype() == DType::kUInt16 && to_float) {
    convert_samples<uint16_t, float>(in, out, [](float x) { return x * kPerWord; });
  } else if (in.dtype() == DType::kUInt16) {
    convert_samples<uint16_t, uint8_t>(in, out, [](int x) { return x >> 8; });
  } else if (!to_float) {
    const int factor = repeats_bytes ? 257 : 256;
    convert_samples<uint8_t, uint16_t>(in, out, [=](int x) { return x * factor; });
  } else if (repeats_bytes) {
    convert_samples<uint8_t, float>(in, out, [](float x) { return x * 257 * kPerWord; });
  } else {
    convert_samples<uint8_t, float>(in, out, [](float x) { return x * kPerByte; });
  }
}

}  // namespace feedline
