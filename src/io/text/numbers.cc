#include "io/text/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace feedline {
namespace {

bool is_decimal_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_white(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_decimal_digit) - text.begin();
}

template <class T>
std::optional<T> parse_decimal(std::string_view text) {
  const char* start = text.data();
  const char* end = start + text.size();
  T value{};
  if constexpr (std::is_integral_v<T>) {
    const auto [stop, problem] = std::from_chars(start, end, value);
    if (problem != std::errc() || stop != end) return std::nullopt;
  } else {
    // Out of range, it gives zero or infinity, and only its later versions call that an error.
    const auto [stop, problem] = fast_float::from_chars(start, end, value);
    if (problem == std::errc::invalid_argument || stop != end) return std::nullopt;
  }
  return value;
}

template <class T>
std::optional<T> parse_hexadecimal(std::string_view text) {
  const std::string_view digits = without_sign(text);
  if (!(digits.starts_with("0x") || digits.starts_with("0X")) || digits.size() == 2) {
    return std::nullopt;
  }
  // from_chars would take a second sign, "inf" or "nan" here.
  if (std::string_view("-iInN").find(digits[2]) != std::string_view::npos) return std::nullopt;
  const char* end = digits.data() + digits.size();
  T value{};
  const auto [stop, problem] =
      std::from_chars(digits.data() + 2, end, value, std::chars_format::hex);
  if (problem != std::errc() || stop != end) return std::nullopt;
  return text.starts_with('-') ? -value : value;
}

// The size of the mark between thousands that `text` starts with, or 0.
size_t group_mark_size(std::string_view text, char decimal) {
  constexpr std::array<std::string_view, 5> kMarks = {"'", "\u2019", "\u00A0", "\u202F", "\u2009"};
  if (text.starts_with(decimal == '.' ? ',' : '.')) return 1;
  const auto* mark =
      std::ranges::find_if(kMarks, [&](auto each) { return text.starts_with(each); });
  return mark == kMarks.end() ? 0 : mark->size();
}

// Moves the whole part of a number from `cell` to `plain`. False if its groups are not thousands.
bool take_groups(std::string_view& cell, char decimal, std::string& plain) {
  size_t digits = leading_digits(cell);
  const bool may_group = digits >= 1 && digits <= 3 && cell[0] != '0';
  while (true) {
    plain += cell.substr(0, digits);
    cell.remove_prefix(digits);
    const size_t mark = group_mark_size(cell, decimal);
    if (mark == 0) return true;
    cell.remove_prefix(mark);
    digits = leading_digits(cell);
    if (!may_group || digits != 3 || cell.find_first_of("eE") != std::string_view::npos) {
      return false;
    }
  }
}

}  // namespace

template <class T>
std::optional<T> parse_number(std::string_view text) {
  while (!text.empty() && is_white(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_white(text.back())) text.remove_suffix(1);
  if (text.starts_with('+') && !text.substr(1).starts_with('-')) text.remove_prefix(1);
  if (text.starts_with('+')) return std::nullopt;
  const std::optional<T> value = parse_decimal<T>(text);
  if constexpr (std::is_floating_point_v<T>) {
    if (!value) return parse_hexadecimal<T>(text);
  }
  return value;
}

template std::optional<int32_t> parse_number(std::string_view);
template std::optional<int64_t> parse_number(std::string_view);
template std::optional<uint32_t> parse_number(std::string_view);
template std::optional<uint64_t> parse_number(std::string_view);
template std::optional<float> parse_number(std::string_view);
template std::optional<double> parse_number(std::string_view);

std::optional<bool> parse_truth(std::string_view text) {
  const auto same_letter = [](char a, char lower) { return a == lower || a == lower - 'a' + 'A'; };
  if (std::ranges::equal(text, std::string_view("true"), same_letter)) return true;
  if (std::ranges::equal(text, std::string_view("false"), same_letter)) return false;
  return std::nullopt;
}

std::string_view respell(std::string_view cell, Notation notation, std::string& scratch) {
  constexpr std::string_view kMinusSign = "\u2212";
  const bool has_minus_sign = cell.starts_with(kMinusSign);
  if (notation.decimal == '.' && !notation.grouped && !has_minus_sign) return cell;
  const std::string_view digits =
      has_minus_sign ? cell.substr(kMinusSign.size()) : without_sign(cell);
  if (digits != without_sign(digits)) return {};
  scratch.assign(has_minus_sign || cell.starts_with('-') ? 1 : 0, '-');
  cell = digits;
  if (notation.grouped && !take_groups(cell, notation.decimal, scratch)) return {};
  for (const char byte : cell) {
    if (byte == '.' && notation.decimal != '.') return {};
    scratch += byte == notation.decimal ? '.' : byte;
  }
  return scratch;
}

bool has_two_values(std::string_view cell, std::string& scratch) {
  constexpr size_t kMarkAndGroup = 4;
  if (cell.size() <= kMarkAndGroup) return false;
  const char mark = cell[cell.size() - kMarkAndGroup];
  const auto is_number_with = [&](char decimal) {
    return Numeral::of(respell(cell, {decimal, true}, scratch)).kind != Numeral::kText;
  };
  return (mark == '.' || mark == ',') && is_number_with('.') && is_number_with(',');
}

Numeral Numeral::of(std::string_view plain) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  const std::string_view digits = without_sign(plain);
  const size_t whole = leading_digits(digits);
  if (digits.empty() || digits != without_sign(digits)) return {};
  if (plain[0] == '+') plain = digits;
  const bool is_padded = whole > 1 && digits[0] == '0';
  if (whole == digits.size()) {
    const std::optional<int64_t> value = parse_decimal<int64_t>(plain);
    if (!value || is_padded) return {.kind = kCode};
    const bool is_exact = *value >= -kLargestExact && *value <= kLargestExact;
    return {is_exact ? kInteger : kLongInteger, *value, static_cast<double>(*value)};
  }
  const std::optional<double> value = parse_decimal<double>(plain);
  if (!value) return {};
  // "12E4567" is some name, not infinity.
  if (is_padded || (whole > 0 && std::isinf(*value))) return {.kind = kCode};
  return {.kind = kReal, .real = *value};
}

}  // namespace feedline
