// Vector helpers of the image loops. Highway includes this once for each target.

#if defined(FEEDLINE_IMAGE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_IMAGE_LANES_INL_H
#undef FEEDLINE_IMAGE_LANES_INL_H
#else
#define FEEDLINE_IMAGE_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace feedline::imaging::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The channels of one pixel, or four of them.
using PixelTag = hn::CappedTag<float, 4>;

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const float* from) {
  return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const uint8_t* from) {
  const auto bytes = hn::LoadU(hn::Rebind<uint8_t, D>(), from);
  return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), bytes));
}

// Highway's Min and Max treat a NaN as the machine does.
template <class V>
HWY_INLINE V lesser(V a, V b) {
  return hn::IfThenElse(hn::Lt(b, a), b, a);
}

template <class V>
HWY_INLINE V greater(V a, V b) {
  return hn::IfThenElse(hn::Gt(b, a), b, a);
}

// Unlike a weighted sum, this form keeps a flat area exactly flat.
template <class V>
HWY_INLINE V blend(V a, V b, V t) {
  return hn::Add(a, hn::Mul(hn::Sub(b, a), t));
}

// Which of two NaNs a sum keeps depends on the order that the compiler gave its operands.
template <class D, class V>
HWY_INLINE V with_one_nan(D d, V x) {
  return hn::IfThenElse(hn::Eq(x, x), x,
                        hn::Set(d, std::numeric_limits<hn::TFromD<D>>::quiet_NaN()));
}

// Calls `body(d, i)` for each whole vector of [0, count), and then for each lane that is left.
template <class T, class Body>
HWY_INLINE void for_each_vector(size_t count, Body body) {
  const hn::ScalableTag<T> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) body(d, i);
  for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
}

}  // namespace feedline::imaging::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
