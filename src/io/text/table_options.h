#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedline/tensor.h"

namespace feedline {

// What the user says of a table. Whatever is left empty is detected. docs/text.md describes each.
struct TableOptions {
  std::vector<std::string> columns{};
  std::optional<DType> dtype{};  // Of every column that `dtypes` does not name.
  std::map<std::string, DType> dtypes{};
  std::map<std::string, Tensor> defaults{};
  std::vector<std::string> missing = {"NA",  "N/A",  "n/a",  "#N/A", "NaN",
                                      "nan", "NULL", "null", "None"};
  std::string encoding{};
  std::optional<char> separator{};
  std::optional<bool> quotes{};
  std::optional<char> decimal{};
  std::optional<bool> strip{};
  std::optional<int64_t> skip_lines{};
  std::optional<bool> header{};
  std::vector<std::string> names{};
  std::string comment{};
  std::optional<std::string> footer{};  // "" says that there is none.
  int64_t sample_bytes = int64_t{8} << 20;

  std::optional<DType> dtype_of(const std::string& column) const {
    const auto entry = dtypes.find(column);
    return entry == dtypes.end() ? dtype : entry->second;
  }
};

}  // namespace feedline
