#pragma once

#include <bit>
#include <cstdint>

#include "feedline/dtype.h"

// Conversions of the 16-bit floats. Narrowing rounds to nearest, with ties to even.
namespace feedline {

inline float to_float(BFloat16 x) { return std::bit_cast<float>(uint32_t{x.bits} << 16); }

inline BFloat16 to_bfloat16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  const uint32_t rounded = is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1);
  return {static_cast<uint16_t>(rounded >> 16)};
}

inline float to_float(Float16 x) {
  const uint32_t sign = uint32_t{x.bits & 0x8000U} << 16;
  const uint32_t magnitude = uint32_t{x.bits & 0x7fffU} << 13;
  // Scaling by 2^112 moves the exponent to float's bias, and normalises a subnormal.
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>(sign | (magnitude >= 0x0f800000U ? magnitude | 0x7f800000U : finite));
}

inline Float16 to_float16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  const uint32_t magnitude = bits & 0x7fffffffU;
  uint32_t half = 0;
  if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) {
    half = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
  } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
    // The last bit of 0.5 is worth 2^-24, the spacing of subnormals, so the addition rounds.
    half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0xffffU;
  } else {
    half = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1)) >> 13;
  }
  return {static_cast<uint16_t>(half | ((bits >> 16) & 0x8000U))};
}

}  // namespace feedline
