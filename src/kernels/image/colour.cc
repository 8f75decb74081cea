#include "kernels/image/colour.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image/colour.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/image/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::imaging::HWY_NAMESPACE {
namespace {

// The formulas, on vectors of one channel each. Hue is in sixths of a turn here.
template <class D>
struct Colours {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  static HWY_INLINE V all(double value) { return hn::Set(D(), static_cast<T>(value)); }
  static HWY_INLINE V unit_clamp(V x) { return lesser(greater(x, all(0)), all(1)); }
  static HWY_INLINE V ratio_or_zero(V a, V b) {
    return hn::IfThenElseZero(hn::Gt(b, all(0)), hn::Div(a, b));
  }

  static HWY_INLINE V hue_of(V r, V g, V b, V most, V range) {
    const auto is_red = hn::Eq(r, most);
    const auto is_green = hn::Eq(g, most);
    const V lean = hn::IfThenElse(is_red, hn::Sub(g, b),
                                  hn::IfThenElse(is_green, hn::Sub(b, r), hn::Sub(r, g)));
    const V primary = hn::IfThenZeroElse(is_red, hn::IfThenElse(is_green, all(2), all(4)));
    const V hue = hn::Add(primary, ratio_or_zero(lean, range));
    return hn::IfThenElse(hn::Lt(hue, all(0)), hn::Add(hue, all(6)), hue);
  }

  // The pixel of that hue whose channels run from `least` over `range`.
  static HWY_INLINE void paint(V hue, V least, V range, V& r, V& g, V& b) {
    const V red = hn::Sub(hn::Abs(hn::Sub(hue, all(3))), all(1));
    const V green = hn::Sub(all(2), hn::Abs(hn::Sub(hue, all(2))));
    const V blue = hn::Sub(all(2), hn::Abs(hn::Sub(hue, all(4))));
    r = hn::Add(least, hn::Mul(range, unit_clamp(red)));
    g = hn::Add(least, hn::Mul(range, unit_clamp(green)));
    b = hn::Add(least, hn::Mul(range, unit_clamp(blue)));
  }

  template <ColourChange kChange>
  static HWY_INLINE void change(V amount, V& x, V& y, V& z) {
    const V most = greater(greater(x, y), z);
    const V least = lesser(lesser(x, y), z);
    const V range = hn::Sub(most, least);
    if constexpr (kChange == ColourChange::kRgbToHsv) {
      x = hn::Mul(hue_of(x, y, z, most, range), all(1.0 / 6));
      y = ratio_or_zero(range, most);
      z = most;
    } else if constexpr (kChange == ColourChange::kHsvToRgb) {
      const V chroma = hn::Mul(y, z);
      paint(hn::Mul(x, all(6)), hn::Sub(z, chroma), chroma, x, y, z);
    } else if constexpr (kChange == ColourChange::kRgbToGrey) {
      x = hn::Add(hn::Add(hn::Mul(x, all(0.2989)), hn::Mul(y, all(0.587))), hn::Mul(z, all(0.114)));
    } else if constexpr (kChange == ColourChange::kTurnHue) {
      const V hue = hn::Add(hue_of(x, y, z, most, range), amount);
      paint(hn::IfThenElse(hn::Lt(hue, all(6)), hue, hn::Sub(hue, all(6))), least, range, x, y, z);
    } else {
      // Each channel keeps its share of the distance from the brightest.
      const V saturation = unit_clamp(hn::Mul(ratio_or_zero(range, most), amount));
      const V chroma = hn::Mul(saturation, most);
      x = hn::Sub(most, hn::Mul(chroma, ratio_or_zero(hn::Sub(most, x), range)));
      y = hn::Sub(most, hn::Mul(chroma, ratio_or_zero(hn::Sub(most, y), range)));
      z = hn::Sub(most, hn::Mul(chroma, ratio_or_zero(hn::Sub(most, z), range)));
    }
  }
};

template <ColourChange kChange, class T>
void change_pixels(T amount, const T* in, T* out, size_t pixels) {
  for_each_vector<T>(pixels, [=](auto d, size_t i) HWY_ATTR {
    auto x = hn::Zero(d);
    auto y = x;
    auto z = x;
    hn::LoadInterleaved3(d, in + (3 * i), x, y, z);
    Colours<decltype(d)>::template change<kChange>(hn::Set(d, amount), x, y, z);
    if constexpr (kChange == ColourChange::kRgbToGrey) {
      hn::StoreU(with_one_nan(d, x), d, out + i);
    } else {
      hn::StoreInterleaved3(with_one_nan(d, x), with_one_nan(d, y), with_one_nan(d, z), d,
                            out + (3 * i));
    }
  });
}

template <class T>
void change_as(ColourChange change, T amount, const Tensor& in, Tensor& out) {
  using enum ColourChange;
  constexpr std::array kLoops = {change_pixels<kRgbToHsv, T>, change_pixels<kHsvToRgb, T>,
                                 change_pixels<kRgbToGrey, T>, change_pixels<kTurnHue, T>,
                                 change_pixels<kScaleSaturation, T>};
  if (change == kTurnHue) amount = (amount - std::floor(amount)) * 6;
  kLoops.at(static_cast<size_t>(change))(amount, in.data<T>(), out.mutable_data<T>(),
                                         in.size() / 3);
}

void run_colour_change(ColourChange change, float amount, const Tensor& in, Tensor& out) {
  if (in.dtype() == DType::kFloat32) {
    change_as<float>(change, amount, in, out);
  } else {
    change_as<double>(change, amount, in, out);
  }
}

}  // namespace
}  // namespace feedline::imaging::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::imaging {

HWY_EXPORT(run_colour_change);

void change_colour(ColourChange change, float amount, const Tensor& in, Tensor& out) {
  HWY_DYNAMIC_DISPATCH(run_colour_change)(change, amount, in, out);
}

}  // namespace feedline::imaging
#endif
