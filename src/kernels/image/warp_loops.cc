#include "kernels/image/warp_loops.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image/warp_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/image/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::imaging::HWY_NAMESPACE {
namespace {

// For values that fit int32.
template <class D, class V>
HWY_INLINE V whole_below(D d, V x) {
  const V whole = hn::ConvertTo(d, hn::ConvertTo(hn::RebindToSigned<D>(), x));
  return hn::Sub(whole, hn::IfThenElseZero(hn::Gt(whole, x), hn::Set(d, 1)));
}

// Brings whole coordinates into [0, size), or for FillMode::kConstant makes those outside -1.
template <class D, class V>
HWY_INLINE auto brought_inside(D d, V at, float size, FillMode mode) {
  if (mode == FillMode::kReflect || mode == FillMode::kWrap) {
    const V period = hn::Set(d, mode == FillMode::kWrap ? size : 2 * size);
    at = hn::Sub(at, hn::Mul(period, whole_below(d, hn::Div(at, period))));
    if (mode == FillMode::kReflect) at = hn::Min(at, hn::Sub(hn::Set(d, (2 * size) - 1), at));
  }
  const V clamped = hn::Min(hn::Max(at, hn::Zero(d)), hn::Set(d, size - 1));
  const V outside = mode == FillMode::kConstant ? hn::Set(d, -1) : clamped;
  return hn::ConvertTo(hn::RebindToSigned<D>(), hn::IfThenElse(hn::Eq(at, clamped), at, outside));
}

void run_find_samples(SampleLine line, int32_t height, int32_t width, FillMode mode, bool blends,
                      Samples& samples) {
  const std::array corners = {samples.corners[0].data(), samples.corners[1].data(),
                              samples.corners[2].data(), samples.corners[3].data()};
  float* down = samples.down.data();
  float* across = samples.across.data();
  for_each_vector<float>(width, [=](auto d, size_t i) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    const auto index = hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<float>(i)));
    const auto far = hn::Set(d, 2 * kLongestWarpedSide);
    const auto coordinate = [&](int axis) HWY_ATTR {
      const auto start = hn::Set(d, line.start[axis] + (blends ? 0 : 0.5F));
      const auto at = hn::Add(start, hn::Mul(index, hn::Set(d, line.step[axis])));
      return hn::Min(hn::Max(at, hn::Neg(far)), far);
    };
    const auto store_corner = [&](int corner, auto row, auto column) HWY_ATTR {
      const auto is_outside = hn::Lt(hn::Or(row, column), hn::Zero(di));
      const auto pixel = hn::Add(hn::Mul(row, hn::Set(di, width)), column);
      hn::StoreU(hn::IfThenElse(is_outside, hn::Set(di, height * width), pixel), di,
                 corners[corner] + i);
    };
    const auto y = coordinate(0);
    const auto x = coordinate(1);
    const auto whole_y = whole_below(d, y);
    const auto whole_x = whole_below(d, x);
    const auto top = brought_inside(d, whole_y, height, mode);
    const auto left = brought_inside(d, whole_x, width, mode);
    store_corner(0, top, left);
    if (!blends) return;
    const auto bottom = brought_inside(d, hn::Add(whole_y, hn::Set(d, 1)), height, mode);
    const auto right = brought_inside(d, hn::Add(whole_x, hn::Set(d, 1)), width, mode);
    store_corner(1, top, right);
    store_corner(2, bottom, left);
    store_corner(3, bottom, right);
    hn::StoreU(hn::Sub(y, whole_y), d, down + i);
    hn::StoreU(hn::Sub(x, whole_x), d, across + i);
  });
}

HWY_INLINE void store_sample(hn::Vec<PixelTag> value, float* to) {
  hn::StoreU(with_one_nan(PixelTag(), value), PixelTag(), to);
}

HWY_INLINE void store_sample(hn::Vec<PixelTag> value, uint8_t* to) {
  const hn::Rebind<uint8_t, PixelTag> d8;
  const auto rounded =
      hn::ConvertTo(hn::RebindToSigned<PixelTag>(), hn::Add(value, hn::Set(PixelTag(), 0.5F)));
  hn::StoreU(hn::DemoteTo(d8, rounded), d8, to);
}

// As blend(), but a value of weight zero has no part, even if it is NaN, and an infinity stays one.
template <class V>
HWY_INLINE V blend_non_finite(V a, V b, V t) {
  const PixelTag d;
  const V rest = hn::Sub(hn::Set(d, 1), t);
  return hn::Add(hn::IfThenZeroElse(hn::Eq(rest, hn::Zero(d)), hn::Mul(a, rest)),
                 hn::IfThenZeroElse(hn::Eq(t, hn::Zero(d)), hn::Mul(b, t)));
}

// A pixel's spare lanes are overwritten by the next pixel.
template <class T>
void blend_samples_of(const T* image, int64_t channels, const Samples& samples, T* out) {
  const PixelTag d;
  const std::array corners = {samples.corners[0].data(), samples.corners[1].data(),
                              samples.corners[2].data(), samples.corners[3].data()};
  const float* down = samples.down.data();
  const float* across = samples.across.data();
  const size_t width = samples.down.size();
  for (size_t i = 0; i < width; ++i, out += channels) {
    for (int64_t channel = 0; channel < channels; channel += hn::Lanes(d)) {
      const auto corner = [&](int which) HWY_ATTR {
        return load_floats(d, image + (corners[which][i] * channels) + channel);
      };
      const auto sample = [&](auto mix) HWY_ATTR {
        const auto top = mix(corner(0), corner(1), hn::Set(d, across[i]));
        const auto bottom = mix(corner(2), corner(3), hn::Set(d, across[i]));
        return mix(top, bottom, hn::Set(d, down[i]));
      };
      auto value = sample([](auto a, auto b, auto t) HWY_ATTR { return blend(a, b, t); });
      if constexpr (std::is_same_v<T, float>) {
        // Each lane chooses for itself, so that the width of a vector changes no byte.
        const auto is_finite = hn::IsFinite(value);
        if (HWY_UNLIKELY(!hn::AllTrue(d, is_finite))) {
          const auto mix = [](auto a, auto b, auto t)
                               HWY_ATTR { return blend_non_finite(a, b, t); };
          value = hn::IfThenElse(is_finite, value, sample(mix));
        }
      }
      store_sample(value, out + channel);
    }
  }
}

void run_blend_samples(DType dtype, const std::byte* image, int64_t channels,
                       const Samples& samples, std::byte* out) {
  if (dtype == DType::kUInt8) {
    blend_samples_of(reinterpret_cast<const uint8_t*>(image), channels, samples,
                     reinterpret_cast<uint8_t*>(out));
  } else {
    blend_samples_of(reinterpret_cast<const float*>(image), channels, samples,
                     reinterpret_cast<float*>(out));
  }
}

}  // namespace
}  // namespace feedline::imaging::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::imaging {

HWY_EXPORT(run_find_samples);
HWY_EXPORT(run_blend_samples);

void find_samples(const SampleLine& line, int64_t height, int64_t width, FillMode mode, bool blends,
                  Samples& samples) {
  HWY_DYNAMIC_DISPATCH(run_find_samples)(line, height, width, mode, blends, samples);
}

void blend_samples(DType dtype, const std::byte* image, int64_t channels, const Samples& samples,
                   std::byte* out) {
  HWY_DYNAMIC_DISPATCH(run_blend_samples)(dtype, image, channels, samples, out);
}

}  // namespace feedline::imaging
#endif
