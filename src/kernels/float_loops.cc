// Floating-point loops in Highway's vector ops. Highway's own Exp and Log fuse multiplies and adds
// where the machine can, so their results depend on it. These use plain ops in a fixed order.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/float_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Ieee {
  using Bits = hwy::MakeUnsigned<T>;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits kUnit = Bits{1} << kFractionBits;
  // Adding this rounds a small number to an integer, and leaves that in the low bits.
  static constexpr T kRounder = static_cast<T>(kUnit + (kUnit >> 1));
  // ln 2 in two parts. The first is short enough that its product with an exponent is exact.
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  static constexpr T kLn2High = static_cast<T>(sizeof(T) == 4 ? 0x1.62ep-1L : 0x1.62e42feep-1L);
  static constexpr T kLn2Low = static_cast<T>(std::numbers::ln2_v<long double> - kLn2High);
};

template <class D, class V>
HWY_INLINE V nearest_integer(D d, V x) {
  const V rounder = hn::Set(d, Ieee<hn::TFromD<D>>::kRounder);
  return hn::Sub(hn::Add(x, rounder), rounder);
}

// 2^n, for a whole n within the normal exponents.
template <class D, class V>
HWY_INLINE V power_of_two(D d, V n) {
  using F = Ieee<hn::TFromD<D>>;
  const hn::RebindToUnsigned<D> du;
  const auto biased = hn::BitCast(du, hn::Add(n, hn::Set(d, F::kRounder + F::kBias)));
  return hn::BitCast(d, hn::ShiftLeft<F::kFractionBits>(biased));
}

template <class D, class V, class T, size_t kTerms>
HWY_INLINE V polynomial(D d, V x, const std::array<T, kTerms>& coefficients) {
  V sum = hn::Set(d, coefficients[kTerms - 1]);
#pragma GCC unroll 16
  for (size_t i = 2; i <= kTerms; ++i) {
    sum = hn::Add(hn::Mul(sum, x), hn::Set(d, coefficients[kTerms - i]));
  }
  return sum;
}

// 1/k!, for e^r.
template <class T>
constexpr auto kExpSeries = [] {
  std::array<T, sizeof(T) == 4 ? 8 : 14> series{};
  long double term = 1;
  for (size_t k = 0; k < series.size(); term /= ++k) series[k] = static_cast<T>(term);
  return series;
}();

// 2/(2k+3), for the tail of 2 atanh(s).
template <class T>
constexpr auto kLogSeries = [] {
  std::array<T, sizeof(T) == 4 ? 5 : 11> series{};
  for (size_t k = 0; k < series.size(); ++k) series[k] = static_cast<T>(2.0L / ((2 * k) + 3));
  return series;
}();

// e^x = 2^n e^r, with n whole and |r| <= ln(2)/2.
struct Exp {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V x) {
    using T = hn::TFromD<D>;
    using F = Ieee<T>;
    const V limit = hn::Set(d, (F::kBias + F::kFractionBits + 2) * std::numbers::ln2_v<T>);
    const V bounded = hn::IfThenElse(hn::Gt(hn::Abs(x), limit), hn::CopySign(limit, x), x);
    const V n = nearest_integer(d, hn::Mul(bounded, hn::Set(d, std::numbers::log2e_v<T>)));
    const V r = hn::Sub(hn::Sub(bounded, hn::Mul(n, hn::Set(d, F::kLn2High))),
                        hn::Mul(n, hn::Set(d, F::kLn2Low)));
    // Scaling in two halves reaches subnormals and infinity without special cases.
    const V half = nearest_integer(d, hn::Mul(n, hn::Set(d, T{0.5})));
    const V result = hn::Mul(hn::Mul(polynomial(d, r, kExpSeries<T>), power_of_two(d, half)),
                             power_of_two(d, hn::Sub(n, half)));
    return hn::IfThenElse(hn::Eq(x, x), result, x);
  }
};

// ln x = e ln 2 + 2 atanh(f / (2 + f)), with x = 2^e (1 + f) and 1 + f in [sqrt(1/2), sqrt(2)).
struct Log {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V x) {
    using T = hn::TFromD<D>;
    using F = Ieee<T>;
    using Limits = std::numeric_limits<T>;
    const hn::RebindToUnsigned<D> du;
    constexpr auto kLowest = std::bit_cast<typename F::Bits>(std::numbers::sqrt2_v<T> / 2);
    constexpr auto kOne = std::bit_cast<typename F::Bits>(T{1});

    const auto subnormal = hn::Lt(x, hn::Set(d, Limits::min()));
    const V normal = hn::IfThenElse(subnormal, hn::Mul(x, hn::Set(d, T{F::kUnit})), x);
    const auto bits = hn::Add(hn::BitCast(du, normal), hn::Set(du, kOne - kLowest));
    const V rounder = hn::Set(d, F::kRounder);
    const V biased = hn::Or(hn::BitCast(d, hn::ShiftRight<F::kFractionBits>(bits)), rounder);
    const V e = hn::Sub(hn::Sub(biased, hn::Set(d, F::kRounder + F::kBias)),
                        hn::IfThenElseZero(subnormal, hn::Set(d, T{F::kFractionBits})));
    const auto fraction = hn::Add(hn::And(bits, hn::Set(du, F::kUnit - 1)), hn::Set(du, kLowest));
    const V f = hn::Sub(hn::BitCast(d, fraction), hn::Set(d, T{1}));

    const V s = hn::Div(f, hn::Add(f, hn::Set(d, T{2})));
    const V z = hn::Mul(s, s);
    const V tail = hn::Mul(z, polynomial(d, z, kLogSeries<T>));
    const V small = hn::Sub(hn::Mul(e, hn::Set(d, F::kLn2Low)), hn::Mul(s, hn::Sub(f, tail)));
    V result = hn::Add(hn::Mul(e, hn::Set(d, F::kLn2High)), hn::Add(f, small));

    result = hn::IfThenElse(hn::Lt(x, hn::Set(d, Limits::infinity())), result, x);
    result = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -Limits::infinity()), result);
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Set(d, Limits::quiet_NaN()), result);
  }
};

// Ties go to even. Highway's emulated roundings differ from the hardware's in the sign of zero.
struct Round {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V x) {
    const V unit = hn::Set(d, hn::TFromD<D>{Ieee<hn::TFromD<D>>::kUnit});
    const V rounded = hn::CopySign(hn::Sub(hn::Add(hn::Abs(x), unit), unit), x);
    return hn::IfThenElse(hn::Lt(hn::Abs(x), unit), rounded, x);
  }
};

struct Floor {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V x) {
    const V rounded = Round::apply(d, x);
    return hn::IfThenElse(hn::Gt(rounded, x), hn::Sub(rounded, hn::Set(d, 1)), rounded);
  }
};

#define FEEDLINE_VECTOR_OP(Name, parameters, result) \
  struct Name {                                      \
    template <class D, class V>                      \
    static HWY_INLINE V apply parameters {           \
      return result;                                 \
    }                                                \
  }

FEEDLINE_VECTOR_OP(Negative, (D, V x), hn::Neg(x));
FEEDLINE_VECTOR_OP(Abs, (D, V x), hn::Abs(x));
FEEDLINE_VECTOR_OP(Sqrt, (D, V x), hn::Sqrt(x));
FEEDLINE_VECTOR_OP(Ceil, (D d, V x), hn::Neg(Floor::apply(d, hn::Neg(x))));
// Of two NaNs a processor passes on the first, and a compiler may swap the operands of these two.
FEEDLINE_VECTOR_OP(Add, (D, V a, V b), hn::Add(a, hn::IfThenElseZero(hn::Eq(a, a), b)));
FEEDLINE_VECTOR_OP(Multiply, (D, V a, V b), hn::Mul(a, hn::IfThenElseZero(hn::Eq(a, a), b)));
FEEDLINE_VECTOR_OP(Subtract, (D, V a, V b), hn::Sub(a, b));
FEEDLINE_VECTOR_OP(Divide, (D, V a, V b), hn::Div(a, b));
FEEDLINE_VECTOR_OP(FloorDivide, (D d, V a, V b), Floor::apply(d, hn::Div(a, b)));
FEEDLINE_VECTOR_OP(Minimum, (D, V a, V b),
                   hn::IfThenElse(hn::Eq(b, b), hn::IfThenElse(hn::Lt(b, a), b, a), b));
FEEDLINE_VECTOR_OP(Maximum, (D, V a, V b),
                   hn::IfThenElse(hn::Eq(b, b), hn::IfThenElse(hn::Gt(b, a), b, a), b));

#undef FEEDLINE_VECTOR_OP

template <class Op, class D, class T, class... Operands>
HWY_INLINE size_t whole_vectors(D d, size_t begin, size_t end, T* out, const Operands*... in) {
  size_t i = begin;
  for (; i + hn::Lanes(d) <= end; i += hn::Lanes(d)) {
    hn::StoreU(Op::apply(d, hn::LoadU(d, in + i)...), d, out + i);
  }
  return i;
}

// The tail runs through the same ops, one lane at a time.
template <class Op, class T, class... Operands>
HWY_INLINE void transform(size_t count, T* out, const Operands*... in) {
  const size_t done = whole_vectors<Op>(hn::ScalableTag<T>(), 0, count, out, in...);
  whole_vectors<Op>(hn::CappedTag<T, 1>(), done, count, out, in...);
}

template <class Op, class T>
void unary(const void* const* in, void* out, size_t count) {
  transform<Op>(count, static_cast<T*>(out), static_cast<const T*>(in[0]));
}

template <class Op, class T>
void binary(const void* const* in, void* out, size_t count) {
  transform<Op>(count, static_cast<T*>(out), static_cast<const T*>(in[0]),
                static_cast<const T*>(in[1]));
}

// exp(y ln x) in double is accurate enough for float. The C library gives the special cases, whose
// results are exact and so the same everywhere.
void pow_float(const void* const* in, void* out, size_t count) {
  constexpr size_t kBlock = 64;
  std::array<double, kBlock> a{};
  std::array<double, kBlock> b{};
  for (size_t start = 0; start < count; start += kBlock) {
    const size_t size = std::min(kBlock, count - start);
    const float* x = static_cast<const float*>(in[0]) + start;
    const float* y = static_cast<const float*>(in[1]) + start;
    for (size_t i = 0; i < size; ++i) a[i] = std::abs(x[i]);
    transform<Log>(size, b.data(), a.data());
    for (size_t i = 0; i < size; ++i) a[i] = b[i] * y[i];
    transform<Exp>(size, b.data(), a.data());
    for (size_t i = 0; i < size; ++i) {
      auto power = static_cast<float>(b[i]);
      if (!std::isfinite(a[i])) {
        power = std::pow(x[i], y[i]);
      } else if (x[i] < 0) {
        power *= std::pow(-1.0F, y[i]);
      }
      (static_cast<float*>(out) + start)[i] = power;
    }
  }
}

// The long double function has no variants by instruction set. On x86 it gives infinity for
// (-inf)^(-2^63), so an infinite base, whose powers are exact, goes to the double function.
void pow_double(const void* const* in, void* out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const double x = static_cast<const double*>(in[0])[i];
    const double y = static_cast<const double*>(in[1])[i];
    static_cast<double*>(out)[i] = std::isinf(x) ? std::pow(x, y) : static_cast<double>(powl(x, y));
  }
}

template <class T>
Loop loop_for(Math math) {
  // clang-format off
  switch (math) {
    case Math::kNegative:    return unary<Negative, T>;
    case Math::kAbs:         return unary<Abs, T>;
    case Math::kSqrt:        return unary<Sqrt, T>;
    case Math::kExp:         return unary<Exp, T>;
    case Math::kLog:         return unary<Log, T>;
    case Math::kFloor:       return unary<Floor, T>;
    case Math::kCeil:        return unary<Ceil, T>;
    case Math::kRound:       return unary<Round, T>;
    case Math::kAdd:         return binary<Add, T>;
    case Math::kSubtract:    return binary<Subtract, T>;
    case Math::kMultiply:    return binary<Multiply, T>;
    case Math::kDivide:      return binary<Divide, T>;
    case Math::kFloorDivide: return binary<FloorDivide, T>;
    case Math::kMinimum:     return binary<Minimum, T>;
    case Math::kMaximum:     return binary<Maximum, T>;
    case Math::kPow:         return sizeof(T) == 4 ? pow_float : pow_double;
    default:                 return nullptr;
  }
  // clang-format on
}

Loop choose_float_loop(Math math, DType dtype) {
  if (dtype == DType::kFloat32) return loop_for<float>(math);
  return dtype == DType::kFloat64 ? loop_for<double>(math) : nullptr;
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_float_loop);

Loop detail::find_float_loop(Math math, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_float_loop)(math, dtype);
}

}  // namespace feedline
#endif
