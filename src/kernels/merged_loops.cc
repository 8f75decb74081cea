#include "kernels/merged_loops.h"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/merged_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The result is often a batch that is not in cache. A prefetch past its end does no harm.
constexpr size_t kValuesAhead = 2048;

template <Math kMath, class V>
HWY_INLINE V calculate(V a, V b) {
  const V unless_nan = hn::IfThenElseZero(hn::Eq(a, a), b);  // As in float_loops.cc.
  if constexpr (kMath == Math::kAdd) return hn::Add(a, unless_nan);
  if constexpr (kMath == Math::kSubtract) return hn::Sub(a, b);
  if constexpr (kMath == Math::kMultiply) return hn::Mul(a, unless_nan);
  return hn::Div(a, b);
}

// 1 / divisor in two parts. The first is so short that its product with a byte is exact, so the sum
// of the two products is nearly always the rounded quotient, and takes less time.
struct Reciprocal {
  explicit Reciprocal(float divisor)
      : high(std::bit_cast<float>(std::bit_cast<uint32_t>(1 / divisor) & ~uint32_t{0xff})),
        low(static_cast<float>((1.0 / divisor) - high)) {}

  float high;
  float low;
};

bool reciprocal_divides_every_byte(float divisor) {
  const Reciprocal parts(divisor);
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    const auto x = static_cast<float>(byte);
    const float product = (x * parts.high) + (x * parts.low);
    if (std::bit_cast<uint32_t>(product) != std::bit_cast<uint32_t>(x / divisor)) return false;
  }
  return true;
}

// Loops take a cache line of results at a time. These three load the first operand of the current
// line, from value `i` of it on.
constexpr size_t kLine = BytePicks::kValues;

struct Floats {
  using Tag = hn::CappedTag<float, kLine>;

  explicit Floats(const void* operand) : values(static_cast<const float*>(operand)) {}
  void next_line() { values += kLine; }
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, size_t i) const {
    return hn::LoadU(d, values + i);
  }

  const float* values;
};

struct WholeBytes {
  using Tag = hn::CappedTag<float, kLine>;

  explicit WholeBytes(const void* operand) : values(static_cast<const uint8_t*>(operand)) {}
  void next_line() { values += kLine; }
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, size_t i) const {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, D>(), values + i);
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), bytes));
  }

  const uint8_t* values;
};

struct SomeBytes : PickedBytes {
  using Tag = hn::CappedTag<float, HWY_HAVE_SCALABLE ? BytePicks::kGroup : kLine>;

  explicit SomeBytes(const void* operand)
      : PickedBytes(*static_cast<const PickedBytes*>(operand)) {}
  void next_line() { ++picks; }
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, size_t i) const {
    if constexpr (hn::MaxLanes(D()) == 1) {
      return hn::Set(d, window(i)[picks->pattern[i] - BytePicks::kZeros]);
    } else {
      const hn::Repartition<uint8_t, D> d8;
      const auto places = hn::BitCast(d8, hn::LoadU(hn::RebindToUnsigned<D>(), &picks->pattern[i]));
      const auto values = hn::TableLookupBytesOr0(load_windows(d8, i), places);
      return hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<D>(), values));
    }
  }

 private:
  const uint8_t* window(size_t i) const { return row + picks->from[i / BytePicks::kGroup]; }

  // Each block of 16 bytes gets the window of its four values.
  template <class D>
  HWY_INLINE hn::Vec<D> load_windows(D d, size_t i) const {
    if constexpr (hn::MaxLanes(D()) > BytePicks::kGroup * sizeof(float)) {
#if HWY_TARGET != HWY_SCALAR
      const hn::Half<D> half;
      return hn::Combine(d, load_windows(half, BytePicks::kGroup), load_windows(half, 0));
#endif
    } else {
      alignas(BytePicks::kWindow) std::array<uint8_t, BytePicks::kWindow> aligned{};
      std::memcpy(aligned.data(), window(i), aligned.size());
      return hn::LoadDup128(d, aligned.data());
    }
  }
};

// With kByReciprocal, the first step is a division of bytes that a Reciprocal can do.
template <class Operand, bool kByReciprocal, Math kFirst, Math... kRest>
void merged(const void* const* in, void* out, size_t count) {
  Operand x(in[0]);
  const auto* first = static_cast<const float*>(in[1]);
  const auto* second = static_cast<const float*>(in[1 + sizeof...(kRest)]);
  auto* result = static_cast<float*>(out);
  const Reciprocal parts(kByReciprocal ? first[0] : 1);
  const auto compute = [&](auto d, size_t line, size_t i) HWY_ATTR {
    auto value = x.load(d, i);
    if constexpr (kByReciprocal) {
      value =
          hn::Add(hn::Mul(value, hn::Set(d, parts.high)), hn::Mul(value, hn::Set(d, parts.low)));
    } else {
      value = calculate<kFirst>(value, hn::LoadU(d, first + line + i));
    }
    ((value = calculate<kRest>(value, hn::LoadU(d, second + line + i))), ...);
    hn::StoreU(value, d, result + line + i);
  };
  const typename Operand::Tag d;
  size_t line = 0;
  for (; line + kLine <= count; line += kLine, x.next_line()) {
    __builtin_prefetch(result + line + kValuesAhead, /*for writing*/ 1, /*into an outer cache*/ 1);
    for (size_t i = 0; i < kLine; i += hn::Lanes(d)) compute(d, line, i);
  }
#pragma GCC unroll 1
  for (size_t i = 0; line + i < count; ++i) compute(hn::CappedTag<float, 1>(), line, i);
}

// Moves the loops of `rest`, one by one, into the template's arguments.
template <class Operand, bool kByReciprocal, Math... kSteps>
Loop merged_with(std::span<const Loop> rest) {
  if constexpr (sizeof...(kSteps) > 0) {
    if (rest.empty()) return merged<Operand, kByReciprocal, kSteps...>;
  }
  if constexpr (sizeof...(kSteps) < 2) {
    using enum Math;
    const auto is = [&](Math math) {
      return !rest.empty() && rest[0] == find_loop(math, DType::kFloat32);
    };
    const auto with = [&]<Math kNext>() {
      return merged_with<Operand, kByReciprocal, kSteps..., kNext>(rest.subspan(1));
    };
    if (is(kAdd)) return with.template operator()<kAdd>();
    if (is(kSubtract)) return with.template operator()<kSubtract>();
    if (is(kMultiply)) return with.template operator()<kMultiply>();
    if (is(kDivide)) return with.template operator()<kDivide>();
  }
  return nullptr;
}

template <bool kByReciprocal, Math... kSteps>
MergedLoops merged_from_bytes(std::span<const Loop> rest) {
  return {merged_with<WholeBytes, kByReciprocal, kSteps...>(rest),
          merged_with<SomeBytes, kByReciprocal, kSteps...>(rest)};
}

MergedLoops choose_merged_loops(std::span<const Loop> loops, std::optional<float> first_constant) {
  if (loops.empty() || loops[0] != find_cast(DType::kUInt8, DType::kFloat32)) {
    return {merged_with<Floats, false>(loops)};
  }
  if (first_constant && loops[1] == find_loop(Math::kDivide, DType::kFloat32) &&
      reciprocal_divides_every_byte(*first_constant)) {
    return merged_from_bytes<true, Math::kDivide>(loops.subspan(2));
  }
  return merged_from_bytes<false>(loops.subspan(1));
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_merged_loops);

MergedLoops find_merged_loops(std::span<const Loop> loops, std::optional<float> first_constant) {
  return HWY_DYNAMIC_DISPATCH(choose_merged_loops)(loops, first_constant);
}

}  // namespace feedline
#endif
