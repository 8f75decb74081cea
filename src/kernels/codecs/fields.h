#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string_view>

// Unsigned fields of up to four bytes. The caller has checked that they lie within `bytes`.
namespace feedline {

inline const uint8_t* octets_of(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

inline uint32_t big_endian_at(std::string_view bytes, size_t at, size_t size) {
  assert(at + size <= bytes.size());
  uint32_t value = 0;
  for (size_t i = 0; i < size; ++i) value = (value << 8) | octets_of(bytes)[at + i];
  return value;
}

inline uint32_t little_endian_at(std::string_view bytes, size_t at, size_t size) {
  assert(at + size <= bytes.size());
  uint32_t value = 0;
  for (size_t i = size; i-- > 0;) value = (value << 8) | octets_of(bytes)[at + i];
  return value;
}

}  // namespace feedline
