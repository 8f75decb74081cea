#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "feedline/export.h"

namespace feedline {

// The numbers are part of the stored formats.
enum class DType : uint8_t {
  kBool = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kUInt8 = 5,
  kUInt16 = 6,
  kUInt32 = 7,
  kUInt64 = 8,
  kFloat16 = 9,
  kBFloat16 = 10,
  kFloat32 = 11,
  kFloat64 = 12,
  kString = 13,
};

// The two 16-bit floats are storage only: arithmetic on them goes through float.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
class Bytes;

// The name as NumPy spells it, and "string" for kString.
FEEDLINE_API std::string_view name_of(DType dtype);

// The bytes that one value takes in a tensor. For a string, that is the size of its handle.
constexpr size_t size_of(DType dtype) {
  constexpr uint8_t kSizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 3 * sizeof(void*)};
  return kSizes[static_cast<size_t>(dtype)];
}

constexpr bool is_integer(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUInt64; }
constexpr bool is_floating(DType dtype) {
  return dtype >= DType::kFloat16 && dtype <= DType::kFloat64;
}
constexpr bool is_numeric(DType dtype) { return is_integer(dtype) || is_floating(dtype); }

namespace detail {

template <class T, class... Types>
constexpr DType position_among() {
  static_assert((std::is_same_v<T, Types> || ...), "no dtype holds this type");
  int position = 0;
  (void)((std::is_same_v<T, Types> || (++position, false)) || ...);
  return static_cast<DType>(position);
}

}  // namespace detail

// The dtype whose values have the C++ type T.
template <class T>
inline constexpr DType kDTypeOf =
    detail::position_among<T, bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                           uint64_t, Float16, BFloat16, float, double, Bytes>();

}  // namespace feedline
