#include "kernels/strings/to_number.h"

#include <cstring>

#include "base/dtypes.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "feedline/tensor.h"
#include "io/text/numbers.h"

namespace feedline {

void require_parsable(DType dtype) {
  if (!is_numeric(dtype) || size_of(dtype) < 4) {
    fail(Code::kWrongType, "text can become integers and floats of 32 or 64 bits, not {}", dtype);
  }
}

void parse_number_as(DType dtype, std::string_view text, std::byte* to) {
  visit_dtype(dtype, [&]<class T>() {
    if constexpr (Number<T> && sizeof(T) >= 4) {
      const std::optional<T> number = parse_number<T>(text);
      if (!number) invalid("{} is not a valid {}", excerpt(text), dtype);
      std::memcpy(to, &*number, sizeof(T));
    }
  });
}

}  // namespace feedline
