#pragma once

#include <cstddef>
#include <cstdint>

#include "feedline/dtype.h"

// Element-wise loops over flat arrays, compiled for each instruction set and chosen at run time.
// Every instruction set gives the same bytes.
namespace feedline {

// Computes out[i] from inputs[0][i], inputs[1][i], ... `out` overlaps no input.
using Loop = void (*)(const void* const* inputs, void* out, size_t count);

enum class Math : uint8_t {
  // Of one operand.
  kNegative,
  kAbs,
  kSign,
  kSqrt,
  kExp,
  kLog,
  kFloor,
  kCeil,
  kRound,
  kLogicalNot,
  // Of two. Integers wrap around, and kMinimum and kMaximum pass a NaN on.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kFloorMod,
  kPow,
  kMinimum,
  kMaximum,
  kLogicalAnd,
  kLogicalOr,
  // Of two, giving bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  // Of a bool and two values.
  kSelect,
};

// Null where `math` is not defined on `dtype`. The 16-bit floats have no loops: cast them first.
Loop find_loop(Math math, DType dtype);

// Null for strings. A float becomes an integer by truncation, saturating at the ends of the range,
// and a NaN becomes 0. The 16-bit floats convert to and from float32 only.
Loop find_cast(DType from, DType to);

namespace detail {

// The part of find_loop() that is written in Highway's vector ops.
Loop find_float_loop(Math math, DType dtype);

}  // namespace detail
}  // namespace feedline
