#include "kernels/merged_loops.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/merged_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The result is often a batch that is not in cache. A prefetch past its end does no harm.
constexpr size_t kValuesAhead = 512;

template <Math kMath, class V>
HWY_INLINE V calculate(V a, V b) {
  const V unless_nan = hn::IfThenElseZero(hn::Eq(a, a), b);  // As in float_loops.cc.
  if constexpr (kMath == Math::kAdd) return hn::Add(a, unless_nan);
  if constexpr (kMath == Math::kSubtract) return hn::Sub(a, b);
  if constexpr (kMath == Math::kMultiply) return hn::Mul(a, unless_nan);
  return hn::Div(a, b);
}

template <class T, Math... kSteps, class D>
HWY_INLINE size_t merged_vectors(D d, size_t i, size_t end, const void* const* in, float* out) {
  const T* x = static_cast<const T*>(in[0]);
  const float* operands[] = {static_cast<const float*>(in[1]),
                             static_cast<const float*>(in[sizeof...(kSteps)])};
  for (; i + hn::Lanes(d) <= end; i += hn::Lanes(d)) {
    hn::Vec<D> value;
    if constexpr (std::is_same_v<T, float>) {
      value = hn::LoadU(d, x + i);
    } else {
      const auto bytes = hn::LoadU(hn::Rebind<T, D>(), x + i);
      value = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), bytes));
    }
    size_t step = 0;
    ((value = calculate<kSteps>(value, hn::LoadU(d, operands[step++] + i))), ...);
    __builtin_prefetch(out + i + kValuesAhead, 1);
    hn::StoreU(value, d, out + i);
  }
  return i;
}

template <class T, Math... kSteps>
void merged(const void* const* in, void* out, size_t count) {
  auto* result = static_cast<float*>(out);
  const size_t done = merged_vectors<T, kSteps...>(hn::ScalableTag<float>(), 0, count, in, result);
  merged_vectors<T, kSteps...>(hn::CappedTag<float, 1>(), done, count, in, result);
}

// Moves the loops of `rest`, one by one, into the template's arguments.
template <class T, Math... kSteps>
Loop merged_with(std::span<const Loop> rest) {
  if constexpr (sizeof...(kSteps) > 0) {
    if (rest.empty()) return merged<T, kSteps...>;
  }
  if constexpr (sizeof...(kSteps) < 2) {
    using enum Math;
    const auto is = [&](Math math) {
      return !rest.empty() && rest[0] == find_loop(math, DType::kFloat32);
    };
    if (is(kAdd)) return merged_with<T, kSteps..., kAdd>(rest.subspan(1));
    if (is(kSubtract)) return merged_with<T, kSteps..., kSubtract>(rest.subspan(1));
    if (is(kMultiply)) return merged_with<T, kSteps..., kMultiply>(rest.subspan(1));
    if (is(kDivide)) return merged_with<T, kSteps..., kDivide>(rest.subspan(1));
  }
  return nullptr;
}

Loop choose_merged_loop(std::span<const Loop> loops) {
  const bool from_bytes = !loops.empty() && loops[0] == find_cast(DType::kUInt8, DType::kFloat32);
  return from_bytes ? merged_with<uint8_t>(loops.subspan(1)) : merged_with<float>(loops);
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_merged_loop);

Loop find_merged_loop(std::span<const Loop> loops) {
  return HWY_DYNAMIC_DISPATCH(choose_merged_loop)(loops);
}

}  // namespace feedline
#endif
