#pragma once

#include <string>
#include <vector>

#include "io/text/csv_format.h"
#include "io/text/sample.h"
#include "io/text/table_options.h"

namespace feedline {

// The most columns that a table may have.
inline constexpr size_t kMostColumns = 100'000;

struct Header {
  std::vector<std::string> names;  // One for each cell, as written. Some may be empty or equal.
  size_t row_width = 0;            // Cells in most rows. Separators at the ends can make it differ.
  bool is_padded = false;          // A space follows each separator.
};

// Finds the header below any titles, and completes `layout`. Throws where it would have to guess.
Header find_header(const Sample& sample, const TableOptions& options, CsvLayout& layout);

// Makes names distinct: "", "a", "a" become "column_1", "a", "a_2".
std::vector<std::string> distinct_names(std::vector<std::string> names);

}  // namespace feedline
