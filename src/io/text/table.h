#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/text/column.h"
#include "io/text/csv_format.h"
#include "io/text/sample.h"
#include "io/text/table_options.h"

namespace feedline {

// How the cells of a file's rows become the columns of a table.
struct RowForm {
  static constexpr int64_t kUnread = -1;
  static constexpr int64_t kEmpty = -2;  // It has no name, and so must have no value.

  // For each cell, its column or one of the above. Any further cells are kEmpty.
  std::vector<int64_t> targets{};
  std::vector<int64_t> widths{};      // The numbers of cells that a row may have.
  std::vector<Notation> notations{};  // For each column.
  bool strips = false;
  // Nothing has shown whether quotes are text, so a cell in quotes is an error.
  bool doubts_quotes = false;

  friend bool operator==(const RowForm&, const RowForm&) = default;
};

// Files in a row that are read alike.
struct TablePart {
  std::vector<std::string> paths;
  CsvLayout layout;
  RowForm form;
};

// Works out one table from samples of its files, which may each be saved in their own way.
class TableSurvey {
 public:
  // Throws for options that can never be right.
  explicit TableSurvey(TableOptions options);

  // Its errors do not name the file.
  void add(const std::string& path, const Sample& sample);

  const TableOptions& options() const { return options_; }

  // These describe the files added so far, of which there must be one.
  const std::vector<TablePart>& parts() const { return parts_; }
  const std::vector<std::string>& names() const { return names_; }
  std::vector<DType> dtypes() const;

 private:
  void choose_columns(const std::vector<std::string>& available);
  std::vector<int64_t> match_columns(const std::vector<std::string>& names) const;

  TableOptions options_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, int64_t> column_of_;
  std::vector<CellCounts> tallies_;
  std::vector<TablePart> parts_;
};

}  // namespace feedline
