#include "feedline/dtype.h"

#include <array>

#include "base/dtypes.h"
#include "base/fail.h"

namespace feedline {

std::string_view name_of(DType dtype) {
  static constexpr std::array<std::string_view, kNumDTypes> kNames = {
      "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",   "uint16",
      "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "string"};
  return kNames[static_cast<size_t>(dtype)];
}

DType dtype_from_number(int64_t number) {
  if (number < 0 || number >= kNumDTypes) invalid("no dtype has the number {}", number);
  return static_cast<DType>(number);
}

}  // namespace feedline
