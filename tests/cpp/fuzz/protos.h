#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/varints.h"

// Pieces of protocol buffers, for tests to put together.
namespace feedline::test::proto {

inline std::string field(int number, const std::string& contents) {
  const std::vector<int64_t> head = {(number << 3) | 2, static_cast<int64_t>(contents.size())};
  return encode_varints(head) + contents;
}

// Of a map.
inline std::string entry(const std::string& key, const std::string& value) {
  return field(1, field(1, key) + field(2, value));
}

// A Feature.
inline std::string integers(const std::vector<int64_t>& values) {
  return field(3, field(1, encode_varints(values)));
}

}  // namespace feedline::test::proto
