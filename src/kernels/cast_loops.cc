// Conversions between dtypes, vectorised by the compiler once for each of Highway's targets.

#include <limits>
#include <type_traits>

#include "base/dtypes.h"
#include "kernels/half.h"
#include "kernels/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

template <class T>
concept Half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <Integer To, class From>
HWY_INLINE To saturate(From x) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<From>(Limits::min());
  constexpr From kPastHighest = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
  const bool inside = x > kLowest && x < kPastHighest;
  const auto truncated = static_cast<To>(inside ? x : From{0});
  const To bounded_below = x <= kLowest ? Limits::min() : truncated;
  return x >= kPastHighest ? Limits::max() : bounded_below;
}

template <class To, class From>
HWY_INLINE To convert(From x) {
  if constexpr (Half<From>) {
    return to_float(x);
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(x);
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(x);
  } else if constexpr (Integer<To> && std::is_floating_point_v<From>) {
    return saturate<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <class To, class From>
void cast(const void* const* in, void* out, size_t count) {
  const From* __restrict x = static_cast<const From*>(in[0]);
  To* __restrict result = static_cast<To*>(out);
  for (size_t i = 0; i < count; ++i) result[i] = convert<To>(x[i]);
}

// Images take this one often, and the compiler's version of it is slow.
void float_to_byte(const void* const* in, void* out, size_t count) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> d;
  const hn::Rebind<uint8_t, decltype(d)> d8;
  const auto* x = static_cast<const float*>(in[0]);
  auto* result = static_cast<uint8_t*>(out);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, x + i);
    const auto bounded =
        hn::IfThenElseZero(hn::Gt(value, hn::Zero(d)), hn::Min(value, hn::Set(d, 255)));
    const auto whole = hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), bounded);
    hn::StoreU(hn::DemoteTo(d8, whole), d8, result + i);
  }
  for (; i < count; ++i) result[i] = saturate<uint8_t>(x[i]);
}

template <class To, class From>
Loop cast_loop() {
  if constexpr (std::is_same_v<To, uint8_t> && std::is_same_v<From, float>) {
    return float_to_byte;
  } else if constexpr (std::is_same_v<From, bool>) {
    return cast_loop<To, uint8_t>();
  } else if constexpr (Integer<To> && Integer<From>) {
    return cast<std::make_unsigned_t<To>, From>;  // The sign of the result changes no bit.
  } else if constexpr ((std::is_arithmetic_v<To> && std::is_arithmetic_v<From>) ||
                       (Half<To> && std::is_same_v<From, float>) ||
                       (Half<From> && std::is_same_v<To, float>)) {
    return cast<To, From>;
  } else {
    return nullptr;
  }
}

Loop choose_cast(DType from, DType to) {
  return visit_dtype(from, [&]<class From>() {
    return visit_dtype(to, []<class To>() { return cast_loop<To, From>(); });
  });
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_cast);

Loop find_cast(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(choose_cast)(from, to); }

}  // namespace feedline
#endif
