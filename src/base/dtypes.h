#pragma once

#include <cstdint>
#include <type_traits>

#include "feedline/dtype.h"

namespace feedline {

inline constexpr int kNumDTypes = static_cast<int>(DType::kString) + 1;

// The dtype with this number. Throws if there is none.
DType dtype_from_number(int64_t number);

constexpr bool is_half(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

// The dtype in which arithmetic on `dtype` is done.
constexpr DType arithmetic_dtype(DType dtype) { return is_half(dtype) ? DType::kFloat32 : dtype; }

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class T>
concept Number = Integer<T> || std::is_floating_point_v<T>;

// Calls `visitor.operator()<T>()` with the C++ type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::kBool:     return visitor.template operator()<bool>();
    case DType::kInt8:     return visitor.template operator()<int8_t>();
    case DType::kInt16:    return visitor.template operator()<int16_t>();
    case DType::kInt32:    return visitor.template operator()<int32_t>();
    case DType::kInt64:    return visitor.template operator()<int64_t>();
    case DType::kUInt8:    return visitor.template operator()<uint8_t>();
    case DType::kUInt16:   return visitor.template operator()<uint16_t>();
    case DType::kUInt32:   return visitor.template operator()<uint32_t>();
    case DType::kUInt64:   return visitor.template operator()<uint64_t>();
    case DType::kFloat16:  return visitor.template operator()<Float16>();
    case DType::kBFloat16: return visitor.template operator()<BFloat16>();
    case DType::kFloat32:  return visitor.template operator()<float>();
    case DType::kFloat64:  return visitor.template operator()<double>();
    case DType::kString:   break;
  }
  // clang-format on
  return visitor.template operator()<Bytes>();
}

}  // namespace feedline
