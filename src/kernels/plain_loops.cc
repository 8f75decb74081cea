// Integer, logical and string loops, and comparisons. Their results are exact, so they are plain
// C++ that the compiler vectorises once for each of Highway's targets.

#include <cmath>
#include <string>
#include <type_traits>

#include "base/dtypes.h"
#include "base/fail.h"
#include "feedline/tensor.h"
#include "kernels/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/plain_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

// An unsigned type at least as wide as T, in which arithmetic wraps instead of overflowing.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;

template <Integer T>
T negative(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <Integer T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <Integer T>
T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <Integer T>
T multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <Number T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <Integer T>
T floor_divide(T a, T b) {
  if (b == 0) invalid("integer division by zero");
  if (is_negative(b) && b == static_cast<T>(-1)) return negative(a);
  return static_cast<T>((a / b) - (a % b != 0 && is_negative(a) != is_negative(b)));
}

template <Number T>
T floor_mod(T a, T b) {
  T remainder = 0;
  if constexpr (Integer<T>) {
    if (b == 0) invalid("integer division by zero");
    if (!is_negative(b) || b != static_cast<T>(-1)) remainder = static_cast<T>(a % b);
  } else {
    remainder = std::fmod(a, b);
  }
  const bool opposite = remainder != 0 && is_negative(remainder) != is_negative(b);
  return opposite ? static_cast<T>(remainder + b) : remainder;
}

template <Integer T>
T power(T base, T exponent) {
  if (is_negative(exponent)) invalid("an integer cannot be raised to the power {}", exponent);
  T result = 1;
  for (; exponent != 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 != 0) result = multiply(result, base);
  }
  return result;
}

template <Number T>
T sign(T x) {
  if (x > 0) return 1;
  return is_negative(x) ? static_cast<T>(-1) : x;
}

// clang-format off
template <class T> T same(T x) { return x; }
template <class T> T magnitude(T x) { return is_negative(x) ? negative(x) : x; }
template <class T> T minimum(T a, T b) { return b < a ? b : a; }
template <class T> T maximum(T a, T b) { return b > a ? b : a; }
template <class T> bool equal(const T& a, const T& b) { return a == b; }
template <class T> bool not_equal(const T& a, const T& b) { return a != b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool less_equal(T a, T b) { return a <= b; }
bool is_zero(uint8_t x) { return x == 0; }
// clang-format on

Bytes concatenate(const Bytes& a, const Bytes& b) {
  return Bytes(std::string(a.view()).append(b.view()));
}

template <class T, auto kFunction>
void unary(const void* const* in, void* out, size_t count) {
  const T* __restrict x = static_cast<const T*>(in[0]);
  auto* __restrict result = static_cast<decltype(kFunction(*x))*>(out);
  for (size_t i = 0; i < count; ++i) result[i] = kFunction(x[i]);
}

template <class T, auto kFunction>
void binary(const void* const* in, void* out, size_t count) {
  const T* __restrict a = static_cast<const T*>(in[0]);
  const T* __restrict b = static_cast<const T*>(in[1]);
  auto* __restrict result = static_cast<decltype(kFunction(*a, *b))*>(out);
  for (size_t i = 0; i < count; ++i) result[i] = kFunction(a[i], b[i]);
}

template <class T>
void select(const void* const* in, void* out, size_t count) {
  const auto* __restrict condition = static_cast<const uint8_t*>(in[0]);
  const T* __restrict a = static_cast<const T*>(in[1]);
  const T* __restrict b = static_cast<const T*>(in[2]);
  T* __restrict result = static_cast<T*>(out);
  for (size_t i = 0; i < count; ++i) {
    const T if_true = a[i];  // Loading both leaves no branch.
    const T if_false = b[i];
    result[i] = condition[i] != 0 ? if_true : if_false;
  }
}

// clang-format off
template <Integer T>
Loop integer_loop(Math math) {
  using U = std::make_unsigned_t<T>;  // Where the sign makes no difference, one loop serves both.
  switch (math) {
    case Math::kNegative:    return unary<U, negative<U>>;
    case Math::kAbs:         return unary<T, magnitude<T>>;
    case Math::kRound:       return unary<U, same<U>>;
    case Math::kAdd:         return binary<U, add<U>>;
    case Math::kSubtract:    return binary<U, subtract<U>>;
    case Math::kMultiply:    return binary<U, multiply<U>>;
    case Math::kFloorDivide: return binary<T, floor_divide<T>>;
    case Math::kPow:         return binary<T, power<T>>;
    case Math::kMinimum:     return binary<T, minimum<T>>;
    case Math::kMaximum:     return binary<T, maximum<T>>;
    default:                 return nullptr;
  }
}

template <class T>
Loop equality_loop(Math math) {
  switch (math) {
    case Math::kEqual:       return binary<T, equal<T>>;
    case Math::kNotEqual:    return binary<T, not_equal<T>>;
    case Math::kSelect:      return select<T>;
    default:                 return nullptr;
  }
}

template <Number T>
Loop number_loop(Math math) {
  switch (math) {
    case Math::kSign:        return unary<T, sign<T>>;
    case Math::kFloorMod:    return binary<T, floor_mod<T>>;
    case Math::kLess:        return binary<T, less<T>>;
    case Math::kLessEqual:   return binary<T, less_equal<T>>;
    default:                 break;
  }
  if constexpr (Integer<T>) {
    const Loop loop = integer_loop<T>(math);
    return loop ? loop : equality_loop<std::make_unsigned_t<T>>(math);
  } else {
    return equality_loop<T>(math);
  }
}

Loop bool_loop(Math math) {
  switch (math) {
    case Math::kLogicalNot:  return unary<uint8_t, is_zero>;
    case Math::kLogicalAnd:  return binary<uint8_t, minimum<uint8_t>>;
    case Math::kLogicalOr:   return binary<uint8_t, maximum<uint8_t>>;
    default:                 return equality_loop<uint8_t>(math);
  }
}
// clang-format on

Loop choose_plain_loop(Math math, DType dtype) {
  if (dtype == DType::kBool) return bool_loop(math);
  if (dtype == DType::kString) {
    return math == Math::kAdd ? binary<Bytes, concatenate> : equality_loop<Bytes>(math);
  }
  return visit_dtype(dtype, [&]<class T>() -> Loop {
    if constexpr (Number<T>) return number_loop<T>(math);
    return nullptr;
  });
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_plain_loop);

Loop find_loop(Math math, DType dtype) {
  const Loop loop = detail::find_float_loop(math, dtype);
  return loop ? loop : HWY_DYNAMIC_DISPATCH(choose_plain_loop)(math, dtype);
}

}  // namespace feedline
#endif
