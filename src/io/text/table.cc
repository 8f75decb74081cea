#include "io/text/table.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/fail.h"
#include "base/utf8.h"
#include "io/text/dialect.h"
#include "io/text/footer.h"
#include "io/text/header.h"

namespace feedline {
namespace {

std::string list_names(std::span<const std::string> names) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (!name.empty() && shown.size() <= kMostListed) {
      shown.push_back(shown.size() < kMostListed ? excerpt(name) : "...");
    }
  }
  return join(shown);
}

void split_sampled_row(std::string_view row, const CsvLayout& layout, std::vector<Cell>& found) {
  found.clear();
  for (Cells cells(row, layout.dialect); !cells.done() && found.size() <= kMostColumns;) {
    found.push_back(cells.next());
  }
}

// Rows that are not well formed are left out: reading will come to them.
std::vector<ColumnSample> sample_columns(const Sample& sample, const CsvLayout& layout,
                                         const Header& header, std::vector<bool> is_wanted,
                                         const TableOptions& options) {
  std::vector<ColumnSample> columns(header.names.size());
  const FooterSigns signs = options.footer ? FooterSigns() : find_footer_signs(sample, layout);
  if (signs.totals || signs.note) is_wanted.assign(is_wanted.size(), true);
  if (std::ranges::count(is_wanted, true) == 0) return columns;
  SampleRows rows(sample, layout);
  if (layout.has_header) rows.next();
  std::vector<Cell> found;
  std::string scratch;
  while (const std::optional<SampleRow> row = rows.next()) {
    if (starts_footer(row->text, layout)) break;
    if (signs.note && row->line == signs.note->line)
      refuse_footer(*row, "looks like a note below the table");
    split_sampled_row(row->text, layout, found);
    const bool fits = found.size() == columns.size() || found.size() == header.row_width;
    if (!fits || row->text == layout.header || std::ranges::any_of(found, &Cell::is_broken)) {
      continue;
    }
    for (size_t i = 0; i < std::min(found.size(), columns.size()); ++i) {
      if (is_wanted[i]) columns[i].add(stripped(found[i].value(scratch)), row->line, options);
    }
    if (signs.totals && row->line == signs.totals->line &&
        std::ranges::any_of(columns, &ColumnSample::ends_with_sum)) {
      refuse_footer(*row, "holds the totals of the rows above it");
    }
  }
  return columns;
}

std::optional<char> common_mark(std::span<const ColumnSample> columns) {
  std::set<char> marks;
  for (const ColumnSample& column : columns) {
    if (const std::optional<char> mark = column.own_mark()) marks.insert(*mark);
  }
  return marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
}

void require_distinct(const std::vector<std::string>& names, std::string_view what) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) invalid("{} has {} twice", what, excerpt(name));
  }
}

}  // namespace

TableSurvey::TableSurvey(TableOptions options) : options_(std::move(options)) {
  const char separator = options_.separator.value_or(',');
  if (separator == '"' || separator == '\n' || separator == '\r') {
    invalid("separator cannot be {}", excerpt({&separator, 1}));
  }
  const char decimal = options_.decimal.value_or('.');
  if (decimal != '.' && decimal != ',') {
    invalid("decimal must be '.' or ',', got {}", excerpt({&decimal, 1}));
  }
  if (options_.skip_lines.value_or(0) < 0) invalid("skip_lines cannot be negative");
  if (options_.sample_bytes <= 0) {
    invalid("sample_bytes must be positive, got {}", options_.sample_bytes);
  }
  require_distinct(options_.names, "names");
  require_distinct(options_.columns, "columns");
}

void TableSurvey::add(const std::string& path, const Sample& sample) {
  CsvLayout layout = detect_dialect(sample, options_);
  const Header header = find_header(sample, options_, layout);
  layout.footer = options_.footer.value_or("");
  std::vector<std::string> names = distinct_names(header.names);
  std::vector<bool> is_wanted(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    is_wanted[i] = header.names[i].empty() || options_.dtype_of(names[i]) != DType::kString;
  }
  const std::vector<ColumnSample> columns =
      sample_columns(sample, layout, header, is_wanted, options_);
  for (size_t i = 0; i < names.size(); ++i) {
    if (header.names[i].empty() && columns[i].is_empty()) names[i].clear();
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (parts_.empty()) choose_columns(names);

  const char separator = layout.dialect.separator;
  RowForm form{
      .targets = match_columns(names),
      .widths = {std::ssize(header.names)},
      .notations = std::vector<Notation>(names_.size()),
      .strips = options_.strip.value_or(options_.dtype != DType::kString || header.is_padded),
      .doubts_quotes = !options_.quotes && may_have_bare_quotes(separator) && !sample.is_whole &&
                       sample.text.find('"') == std::string::npos};
  if (form.doubts_quotes) layout.dialect.quoting = Quoting::kNone;
  if (header.row_width >= names.size()) {
    form.widths.push_back(static_cast<int64_t>(header.row_width));
  }
  const std::optional<char> file_mark = common_mark(columns);
  for (size_t i = 0; i < names.size(); ++i) {
    if (form.targets[i] < 0) continue;
    const auto [notation, tally] = columns[i].settle(file_mark, separator, options_);
    form.notations[form.targets[i]] = notation;
    tallies_[form.targets[i]].add(tally, path);
  }

  if (parts_.empty() || parts_.back().layout != layout || parts_.back().form != form) {
    parts_.push_back({{}, std::move(layout), std::move(form)});
  }
  parts_.back().paths.push_back(path);
}

void TableSurvey::choose_columns(const std::vector<std::string>& available) {
  names_ = options_.columns.empty() ? available : options_.columns;
  std::erase(names_, "");
  if (names_.empty()) invalid("the table has no columns");
  for (const std::string& name : names_) column_of_.emplace(name, column_of_.size());
  tallies_.resize(names_.size());
  const std::set<std::string_view> known(available.begin(), available.end());
  const auto require_known = [&](const auto& by_name, std::string_view what) {
    for (const auto& entry : by_name) {
      if (known.contains(entry.first)) continue;
      invalid("{} names {}, but the columns are {}", what, excerpt(entry.first),
              list_names(available));
    }
  };
  require_known(options_.dtypes, "dtype");
  require_known(options_.defaults, "defaults");
}

std::vector<int64_t> TableSurvey::match_columns(const std::vector<std::string>& names) const {
  std::vector<int64_t> targets;
  std::vector<bool> is_found(names_.size());
  for (const std::string& name : names) {
    if (const auto entry = column_of_.find(name); entry != column_of_.end()) {
      targets.push_back(entry->second);
      is_found[entry->second] = true;
    } else if (name.empty() || !options_.columns.empty()) {
      targets.push_back(name.empty() ? RowForm::kEmpty : RowForm::kUnread);
    } else {
      invalid("it has a column {}, which '{}' lacks; columns=[...] reads only some", excerpt(name),
              parts_[0].paths[0]);
    }
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    if (!is_found[i]) {
      invalid("it has no column {}, only {}", excerpt(names_[i]), list_names(names));
    }
  }
  return targets;
}

std::vector<DType> TableSurvey::dtypes() const {
  std::vector<DType> dtypes(names_.size());
  for (size_t i = 0; i < names_.size(); ++i) {
    dtypes[i] = choose_dtype(names_[i], tallies_[i], options_);
  }
  return dtypes;
}

}  // namespace feedline
