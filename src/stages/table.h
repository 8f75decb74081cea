#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "expr/trace.h"
#include "io/text/table.h"
#include "plan/stage.h"

namespace feedline::stages {

struct Table {
  StagePtr rows;  // Each has a scalar for each name.
  std::vector<std::string> names;
};

// The rows of CSV files as people save them. It reads the start of each file now, and calls
// `between_files`, which may throw to stop that.
Table csv_table(
    std::span<const std::string> paths, const TableOptions& options,
    const std::function<void()>& between_files = [] {});

// A function from a row of `part` to the survey's columns.
std::vector<Value> parse_table_row(const Value& row, const TableSurvey& survey,
                                   const TablePart& part);

}  // namespace feedline::stages
