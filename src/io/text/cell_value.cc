#include "io/text/cell_value.h"

#include <cmath>
#include <utility>

#include "base/dtypes.h"
#include "feedline/tensor.h"

namespace feedline {
namespace {

template <Integer T>
std::optional<T> integer_in(std::string_view plain, bool is_inferred) {
  constexpr double kExactBelow = 0x1p53;
  const auto narrowed = [](auto wide) -> std::optional<T> {
    return wide && std::in_range<T>(*wide) ? std::optional(static_cast<T>(*wide)) : std::nullopt;
  };
  const Numeral numeral = Numeral::of(plain);
  switch (numeral.kind) {
    case Numeral::kInteger:
    case Numeral::kLongInteger:
      return narrowed(std::optional(numeral.integer));
    case Numeral::kReal:  // Such as 12.0.
      if (std::abs(numeral.real) >= kExactBelow || std::trunc(numeral.real) != numeral.real) break;
      return narrowed(std::optional(static_cast<int64_t>(numeral.real)));
    case Numeral::kCode:
      if (is_inferred) break;
      return plain.starts_with('-') ? narrowed(parse_number<int64_t>(plain))
                                    : narrowed(parse_number<uint64_t>(plain));
    case Numeral::kText:
      break;
  }
  return std::nullopt;
}

template <class T>
std::optional<T> real_in(std::string_view plain, bool is_inferred) {
  if (is_inferred) {
    const Numeral numeral = Numeral::of(plain);
    if (numeral.kind != Numeral::kInteger && numeral.kind != Numeral::kReal) return std::nullopt;
    return static_cast<T>(numeral.real);
  }
  const std::optional<T> value = parse_number<T>(plain);
  const bool overflows =
      value && std::isinf(*value) && plain.find_first_of("iI") == std::string_view::npos;
  return overflows ? std::nullopt : value;
}

}  // namespace

bool store_cell(std::string_view cell, DType dtype, Notation notation, bool is_inferred,
                std::byte* place, std::string& scratch) {
  return visit_dtype(dtype, [&]<class T>() {
    std::optional<T> value;
    if constexpr (std::is_same_v<T, bool>) {
      value = cell == "0" || cell == "1" ? cell == "1" : parse_truth(cell);
    } else if constexpr (Integer<T>) {
      value = integer_in<T>(respell(cell, notation, scratch), is_inferred);
    } else if constexpr (Number<T>) {
      value = real_in<T>(respell(cell, notation, scratch), is_inferred);
    }
    if (value) *reinterpret_cast<T*>(place) = *value;
    return value.has_value();
  });
}

}  // namespace feedline
