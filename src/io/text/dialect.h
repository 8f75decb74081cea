#pragma once

#include <cstddef>
#include <span>

#include "io/text/csv_format.h"
#include "io/text/sample.h"
#include "io/text/table_options.h"

namespace feedline {

// The encoding, separator and quoting of a file. Its header is still to be found.
CsvLayout detect_dialect(const Sample& sample, const TableOptions& options);

// Whether files with this separator are often written with no regard for quotes.
inline bool may_have_bare_quotes(char separator) { return separator == '\t' || separator == '|'; }

// Whether a row above the data is marked as a note. NumPy marks its header in the same way.
inline bool is_note(std::string_view row) { return row.starts_with("# ") || row.starts_with("##"); }

// The number of cells in the rows that make up most of a table, given that of each row.
size_t usual_width(std::span<const size_t> widths);

}  // namespace feedline
