#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "feedline/dtype.h"
#include "feedline/error.h"

namespace feedline {
namespace detail {

// Lets dtypes, and anything with to_string(), stand in a format string.
template <class T>
auto printable(const T& value) {
  if constexpr (requires { value.to_string(); }) {
    return value.to_string();
  } else if constexpr (std::is_same_v<T, DType>) {
    return name_of(value);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string_view(value);
  } else {
    return value;
  }
}

template <class... Args>
using FormatString = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

}  // namespace detail

template <class... Args>
std::string text(detail::FormatString<Args...> format, const Args&... args) {
  return fmt::format(format, detail::printable(args)...);
}

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, detail::FormatString<Args...> format,
                                                 const Args&... args) {
  throw Error(code, text<Args...>(format, args...));
}

// fail() with the commonest code.
template <class... Args>
[[noreturn]] void invalid(detail::FormatString<Args...> format, const Args&... args) {
  fail<Args...>(Code::kInvalidArgument, format, args...);
}

// Code::kDataLoss for a file that is not what it was a moment ago, as against one that is damaged.
struct FileChanged final : Error {
  explicit FileChanged(std::string message) : Error(Code::kDataLoss, std::move(message)) {}
};

// Whether the error tells of a failure to read, which another process may not meet, and not of what
// was read.
bool is_io_failure(const std::exception_ptr& error);

// "a, b, c".
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) joined += separator;
    joined += text("{}", item);
  }
  return joined;
}

// Calls `body`, and puts `context` before the text of any Error that it throws.
template <class Body>
decltype(auto) in_context(std::string_view context, Body&& body) {
  try {
    return std::forward<Body>(body)();
  } catch (Error& error) {
    error.prefix(context);
    throw;
  }
}

// Thrown to abandon a computation whose run is stopping. It is not an Error, and no user sees it.
struct Cancelled {};

// For use in a catch block: the exception in flight as an Error that has its stage. Any other
// exception becomes the nested cause of a new Error. Rethrows Cancelled.
std::exception_ptr capture_error(std::string_view stage, std::string_view element = {});

}  // namespace feedline
