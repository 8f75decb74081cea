#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers and truth values in text. No locale matters.
namespace feedline {

// All of `text`, which may have white space around it and a plus sign, as TensorFlow reads it. T is
// an integer type, float or double. A float too large for T is infinite.
template <class T>
std::optional<T> parse_number(std::string_view text);

// "true" or "false", in any case.
std::optional<bool> parse_truth(std::string_view text);

// How people wrote a column's numbers.
struct Notation {
  char decimal = '.';  // Or a comma.
  // Whether thousands may be set apart: by the other mark, an apostrophe or a no-break space.
  bool grouped = false;
  // Nothing in the column has shown its mark, so a cell that has_two_values() is an error.
  bool is_doubtful = false;

  friend bool operator==(const Notation&, const Notation&) = default;
};

// `cell` as parse_number() takes it, perhaps in `scratch`. Empty if its marks do not fit.
std::string_view respell(std::string_view cell, Notation notation, std::string& scratch);

// Whether it is one number with a decimal point and another with a decimal comma, as 1,234 is.
bool has_two_values(std::string_view cell, std::string& scratch);

// What a respelled cell is, where nobody has said that it is a number.
struct Numeral {
  enum Kind : uint8_t {
    kText,
    kInteger,
    kLongInteger,  // It fits int64, but a double would round it.
    kReal,
    kCode,  // Digits that a number would change: they have a leading zero, or are past int64.
  };

  Kind kind = kText;
  int64_t integer = 0;  // Of the two kinds of integer.
  double real = 0;      // Of those, and of kReal.

  static Numeral of(std::string_view plain);
};

}  // namespace feedline
