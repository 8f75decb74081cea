#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bindings/gil.h"

// Between bytes objects and C++ strings. Everything here needs the GIL.
namespace feedline::python {

// Valid for as long as `bytes` is.
inline std::string_view as_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline std::string as_string(const nb::bytes& bytes) { return std::string(as_view(bytes)); }

inline std::vector<std::string> as_strings(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& each : list) strings.push_back(as_string(each));
  return strings;
}

inline nb::bytes as_python_bytes(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace feedline::python
