#include "kernels/image/row_loops.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image/row_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/image/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::imaging::HWY_NAMESPACE {
namespace {

void run_shuffles(std::span<const ByteShuffle> shuffles, const uint8_t* from, uint8_t* to) {
#pragma GCC unroll 4
  for (const ByteShuffle& shuffle : shuffles) {
#if HWY_TARGET == HWY_SCALAR
    std::ranges::transform(shuffle.pattern, to + shuffle.to,
                           [&](uint8_t i) { return from[shuffle.from + i]; });
#else
    const hn::Full128<uint8_t> d;
    const auto pattern = hn::LoadU(d, shuffle.pattern.data());
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, from + shuffle.from), pattern), d,
               to + shuffle.to);
#endif
  }
}

template <class T>
void lerp_pairs_of(const T* a, std::span<const float> t, float* out) {
  const T* b = a + t.size();
  for_each_vector<float>(t.size(), [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(blend(load_floats(d, a + i), load_floats(d, b + i), hn::LoadU(d, &t[i])), d,
               out + i);
  });
}

void run_lerp_pairs(DType dtype, const std::byte* pairs, std::span<const float> t, float* out) {
  if (dtype == DType::kUInt8) {
    lerp_pairs_of(reinterpret_cast<const uint8_t*>(pairs), t, out);
  } else {
    lerp_pairs_of(reinterpret_cast<const float*>(pairs), t, out);
  }
}

void run_lerp_bytes(std::span<const ByteLerps> blocks, const uint8_t* row, float* out) {
  // A vector takes two windows if it surely has the lanes for them, and else one.
  constexpr bool kTakesTwo = HWY_MAX_BYTES > 16 && !HWY_HAVE_SCALABLE;
  const hn::CappedTag<float, kTakesTwo ? ByteLerps::kValues : ByteLerps::kGroup> d;
  for (const ByteLerps& block : blocks) {
    for (size_t i = 0; i < ByteLerps::kValues; i += hn::Lanes(d), out += hn::Lanes(d)) {
      const uint8_t* window = row + block.from[i / ByteLerps::kGroup];
#if HWY_TARGET == HWY_SCALAR
      const auto a = load_floats(d, window + block.pattern[4 * i]);
      const auto b = load_floats(d, window + block.pattern[(4 * i) + 2]);
#else
      const hn::Repartition<uint8_t, decltype(d)> d8;
      const hn::RebindToSigned<decltype(d)> di;
      const hn::Full128<uint8_t> half;
#if HWY_MAX_BYTES > 16 && !HWY_HAVE_SCALABLE
      const auto bytes =
          hn::Combine(d8, hn::LoadU(half, row + block.from[1]), hn::LoadU(half, window));
#else
      const auto bytes = hn::LoadU(half, window);
#endif
      const auto pairs =
          hn::BitCast(di, hn::TableLookupBytesOr0(bytes, hn::LoadU(d8, &block.pattern[4 * i])));
      const auto a = hn::ConvertTo(d, hn::And(pairs, hn::Set(di, 0xff)));
      const auto b = hn::ConvertTo(d, hn::ShiftRight<16>(pairs));
#endif
      hn::StoreU(blend(a, b, hn::LoadU(d, &block.t[i])), d, out);
    }
  }
}

void run_lerp_rows(const float* a, const float* b, float t, std::span<float> out) {
  for_each_vector<float>(out.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto value = blend(hn::LoadU(d, a + i), hn::LoadU(d, b + i), hn::Set(d, t));
    hn::StoreU(with_one_nan(d, value), d, &out[i]);
  });
}

// Adds kTaps rows to `out`, or with kFirst starts it from them.
template <class T, size_t kTaps, bool kFirst>
void add_rows(const std::byte* const* rows, const float* weights, std::span<float> out) {
  std::array<const T*, kTaps> row;
  std::array<float, kTaps> weight;
  for (size_t tap = 0; tap < kTaps; ++tap) {
    row[tap] = reinterpret_cast<const T*>(rows[tap]);
    weight[tap] = weights[tap];
  }
  for_each_vector<float>(out.size(), [=](auto d, size_t i) HWY_ATTR {
    auto sum = hn::Mul(load_floats(d, row[0] + i), hn::Set(d, weight[0]));
    if constexpr (!kFirst) sum = hn::Add(hn::LoadU(d, &out[i]), sum);
    for (size_t tap = 1; tap < kTaps; ++tap) {
      sum = hn::Add(sum, hn::Mul(load_floats(d, row[tap] + i), hn::Set(d, weight[tap])));
    }
    hn::StoreU(sum, d, &out[i]);
  });
}

template <class T>
void weigh_rows_of(std::span<const std::byte* const> rows, const float* weights,
                   std::span<float> out) {
  constexpr std::array kStarts = {add_rows<T, 1, true>, add_rows<T, 2, true>, add_rows<T, 3, true>,
                                  add_rows<T, 4, true>};
  size_t done = ((rows.size() - 1) % 4) + 1;
  kStarts[done - 1](rows.data(), weights, out);
  for (; done < rows.size(); done += 4) add_rows<T, 4, false>(&rows[done], weights + done, out);
}

void run_weigh_rows(DType dtype, std::span<const std::byte* const> rows, const float* weights,
                    std::span<float> out) {
  (dtype == DType::kUInt8 ? weigh_rows_of<uint8_t> : weigh_rows_of<float>)(rows, weights, out);
}

// Stores a whole vector if there is `room`. Its spare lanes are overwritten by the next pixel.
HWY_INLINE void store_pixel(hn::Vec<PixelTag> sum, int64_t room, float* to) {
  const PixelTag d;
  if (HWY_LIKELY(room >= static_cast<int64_t>(hn::Lanes(d)))) {
    hn::StoreU(with_one_nan(d, sum), d, to);
    return;
  }
  std::array<float, 4> lanes{};
  hn::StoreU(with_one_nan(d, sum), d, lanes.data());
  std::copy_n(lanes.begin(), room, to);
}

// The rows share the weights, and their sums do not wait for each other.
void run_weigh_columns(std::array<const float*, kRowsAtOnce> in, int64_t channels,
                       std::span<const Window> windows, const float* weights,
                       std::array<float*, kRowsAtOnce> out) {
  const PixelTag d;
  const int64_t row_size = std::ssize(windows) * channels;
  int64_t pixel = 0;
  for (const Window window : windows) {
    for (int64_t channel = 0; channel < channels; channel += hn::Lanes(d)) {
      auto sum0 = hn::Zero(d);
      auto sum1 = sum0;
      auto sum2 = sum0;
      auto sum3 = sum0;
      int64_t from = (window.first * channels) + channel;
      for (int64_t tap = 0; tap < window.count; ++tap, from += channels) {
        const auto weight = hn::Set(d, weights[window.weights + tap]);
        sum0 = hn::Add(sum0, hn::Mul(hn::LoadU(d, in[0] + from), weight));
        sum1 = hn::Add(sum1, hn::Mul(hn::LoadU(d, in[1] + from), weight));
        sum2 = hn::Add(sum2, hn::Mul(hn::LoadU(d, in[2] + from), weight));
        sum3 = hn::Add(sum3, hn::Mul(hn::LoadU(d, in[3] + from), weight));
      }
      const int64_t to = pixel + channel;
      store_pixel(sum0, row_size - to, out[0] + to);
      store_pixel(sum1, row_size - to, out[1] + to);
      store_pixel(sum2, row_size - to, out[2] + to);
      store_pixel(sum3, row_size - to, out[3] + to);
    }
    pixel += channels;
  }
}

}  // namespace
}  // namespace feedline::imaging::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::imaging {

HWY_EXPORT(run_shuffles);
HWY_EXPORT(run_lerp_pairs);
HWY_EXPORT(run_lerp_bytes);
HWY_EXPORT(run_lerp_rows);
HWY_EXPORT(run_weigh_rows);
HWY_EXPORT(run_weigh_columns);

void shuffle_bytes(std::span<const ByteShuffle> shuffles, const std::byte* from, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(run_shuffles)
  (shuffles, reinterpret_cast<const uint8_t*>(from), reinterpret_cast<uint8_t*>(to));
}

void lerp_pairs(DType dtype, const std::byte* pairs, std::span<const float> t, float* out) {
  HWY_DYNAMIC_DISPATCH(run_lerp_pairs)(dtype, pairs, t, out);
}

void lerp_bytes(std::span<const ByteLerps> blocks, const std::byte* row, float* out) {
  HWY_DYNAMIC_DISPATCH(run_lerp_bytes)(blocks, reinterpret_cast<const uint8_t*>(row), out);
}

void lerp_rows(const float* a, const float* b, float t, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(run_lerp_rows)(a, b, t, out);
}

void weigh_rows(DType dtype, std::span<const std::byte* const> rows, const float* weights,
                std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(run_weigh_rows)(dtype, rows, weights, out);
}

void weigh_columns(const std::array<const float*, kRowsAtOnce>& in, int64_t channels,
                   std::span<const Window> windows, const float* weights,
                   const std::array<float*, kRowsAtOnce>& out) {
  HWY_DYNAMIC_DISPATCH(run_weigh_columns)(in, channels, windows, weights, out);
}

}  // namespace feedline::imaging
#endif
