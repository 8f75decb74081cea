#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/text/numbers.h"
#include "io/text/table_options.h"

namespace feedline {

// A cell that an error may have to show.
struct Witness {
  std::string place{};  // "line 3". Empty if there is no such cell.
  std::string cell{};

  explicit operator bool() const { return !place.empty(); }
};

// How many cells of each kind a column has, once it is settled how its numbers are written.
struct CellCounts {
  std::array<int64_t, Numeral::kCode + 1> kinds{};
  int64_t truths = 0;  // They count as text too.
  int64_t missing = 0;
  Witness first_text{};
  Witness ambiguous{};  // A number whose value depends on a decimal mark that nothing shows.

  void add(const CellCounts& other, std::string_view path);
};

// The message for a cell that has_two_values(). Both arguments are excerpts.
std::string describe_ambiguity(std::string_view column, std::string_view cell);

// Throws for an ambiguous number, and for a few cells of text in what is surely a column of
// numbers.
DType choose_dtype(const std::string& name, const CellCounts& tally, const TableOptions& options);

// The cells of one column in the sample of one file, read with either decimal mark.
class ColumnSample {
 public:
  void add(std::string_view cell, int64_t line, const TableOptions& options);

  bool is_empty() const { return !is_used_; }

  // The decimal mark that its cells show, if they are numbers and show one.
  std::optional<char> own_mark() const;

  // Whether its last cell is the sum of those above.
  bool ends_with_sum() const;

  // `file_mark` is what the file's other columns show.
  std::pair<Notation, CellCounts> settle(std::optional<char> file_mark, char separator,
                                         const TableOptions& options) const;

 private:
  struct Reading {
    CellCounts tally;
    int64_t alone = 0;  // Cells that only this mark makes numbers of.
    bool grouped = false;
    double sum = 0;
    double last = 0;
  };

  void count(char mark, const Numeral& numeral, std::string_view cell, int64_t line);
  Reading& reading(char mark) { return readings_[mark == ',' ? 1 : 0]; }
  const Reading& reading(char mark) const { return readings_[mark == ',' ? 1 : 0]; }

  std::array<Reading, 2> readings_;
  Witness two_valued_;  // Such as 1,234.
  int64_t truths_ = 0;
  int64_t missing_ = 0;
  bool is_used_ = false;
  std::string scratch_;
};

}  // namespace feedline
