#include "io/text/dialect.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

// A decimal comma loses a tie to the first two, since it is why people use them.
constexpr std::string_view kSeparators = "\t;,|";

// Excel obeys a first line such as "sep=;".
std::optional<char> declared_separator(std::string_view text) {
  const std::optional<CsvRow> row = first_row(text, Dialect{.quoting = Quoting::kNone}, true);
  std::string_view line = row ? row->text : "";
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() < 5 || !(line.starts_with("sep=") || line.starts_with("SEP="))) {
    return std::nullopt;
  }
  return is_blank(line.substr(5), {.separator = line[4]}) ? std::optional(line[4]) : std::nullopt;
}

// What the first rows of a sample look like when they are read in one dialect.
struct Trial {
  std::vector<size_t> widths;  // Of each row. 0 for one whose quotes are broken.
  std::vector<int64_t> lines;  // Of each row.
  int64_t quoted = 0;          // Cells that are rightly quoted.
  int64_t escaped = 0;         // Those of them that have doubled quotes.
  int64_t flawed = 0;          // Cells that no writer of quotes would have written.
  int64_t spanning = 0;        // Rows of several lines.
  size_t most_filled = 0;      // Cells of one row that are not empty.

  Trial(const Sample& sample, CsvLayout layout, Dialect dialect, size_t limit) {
    layout.dialect = dialect;
    SampleRows rows(sample, layout);
    for (std::optional<SampleRow> row; widths.size() < limit && (row = rows.next());) {
      // The sample may end inside a cell that the file goes on to close.
      if (!row->is_unclosed || sample.is_whole) add(*row, dialect);
      spanning += row->lines > 1 ? 1 : 0;
    }
  }

  int64_t fitting() const {
    return widths.empty() ? 0 : std::ranges::count(widths, usual_width(widths));
  }
  int64_t misfits() const { return std::ssize(widths) - fitting(); }

 private:
  void add(const CsvRow& row, Dialect dialect) {
    size_t width = 0;
    size_t filled = 0;
    bool is_broken = false;
    for (Cells cells(row.text, dialect); !cells.done(); ++width) {
      const Cell cell = cells.next();
      filled += stripped(cell.raw).empty() ? 0 : 1;
      is_broken = is_broken || cell.is_broken();
      if (cell.flaw != Cell::Flaw::kNone) {
        ++flawed;
      } else if (cell.is_quoted) {
        ++quoted;
        escaped += cell.has_doubled_quotes ? 1 : 0;
      }
    }
    widths.push_back(is_broken ? 0 : width);
    lines.push_back(row.lines);
    most_filled = std::max(most_filled, filled);
  }
};

// A true separator is in every row from the header on, where a decimal comma misses the header. So
// the score is the longest run of lines that have it, and then how many rows are equally wide.
using SeparatorScore = std::pair<int64_t, int64_t>;

SeparatorScore score_of(const Trial& trial) {
  int64_t longest = 0;
  int64_t run = 0;
  int64_t lines = 0;
  for (size_t i = 0; i < trial.widths.size(); ++i) {
    lines += trial.lines[i];
    run = trial.widths[i] > 1 ? run + trial.lines[i] : 0;
    longest = std::max(longest, run);
  }
  if (longest == 0) return {};
  // Otherwise it is one column, with this character in some of its cells.
  const bool makes_table = trial.widths[0] > 1 || (longest > 1 && 2 * longest > lines) ||
                           (run > 2 && trial.fitting() >= run && usual_width(trial.widths) > 1);
  return makes_table ? SeparatorScore(longest, trial.fitting()) : SeparatorScore();
}

// The lines at the top that may be prose, whose commas prove nothing: notes, or a title over a gap.
int64_t lines_of_prose(const Sample& sample, CsvLayout layout) {
  layout.dialect.quoting = Quoting::kNone;
  SampleRows rows(sample, layout);
  std::optional<SampleRow> first = rows.next();
  std::optional<SampleRow> second = rows.next();
  while (first && second && is_note(first->text)) first = std::exchange(second, rows.next());
  const std::optional<SampleRow> third = rows.next();
  if (second && second->follows_blank && third && !third->follows_blank && first &&
      first->text.find('"') == std::string_view::npos) {
    return second->line - 1;
  }
  return first ? first->line - 1 : layout.skip_lines;
}

// The first rows, as plain lines.
std::vector<std::string_view> head_lines(const Sample& sample, CsvLayout layout) {
  layout.dialect.quoting = Quoting::kNone;
  SampleRows rows(sample, layout);
  std::vector<std::string_view> lines;
  for (std::optional<SampleRow> row; lines.size() < kHeadRows && (row = rows.next());) {
    lines.push_back(row->text);
  }
  return lines;
}

// Whether every comma is between digits, but for those of a name such as "price, EUR".
bool has_only_decimal_commas(std::span<const std::string_view> lines) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    for (size_t at = line.find(','); at != std::string_view::npos; at = line.find(',', at + 1)) {
      if (at == 0 || at + 1 == line.size()) return false;
      const bool is_prose = i == 0 && line[at + 1] == ' ';
      if (!is_prose && !(is_digit(line[at - 1]) && is_digit(line[at + 1]))) return false;
    }
  }
  return true;
}

// A space or a colon is too common in text to be taken for the separator, or to be ignored where it
// cuts every line into as many parts.
void require_one_column(std::span<const std::string_view> lines) {
  if (lines.size() < 2) return;
  for (const char separator : std::string_view(" :~^")) {
    const auto parts = [&](std::string_view line) {
      size_t count = 0;
      for (Cells cells(line, {separator, Quoting::kRelaxed}); !cells.done();) {
        count += cells.next().raw.empty() ? 0 : 1;
      }
      return count;
    };
    const size_t width = parts(lines[0]);
    if (width > 1 && std::ranges::all_of(lines, [&](auto line) { return parts(line) == width; })) {
      invalid(
          "no usual separator is in it, but every line has {0} parts with '{1}' between them; "
          "give separator='{1}', or separator=',' if it is one column",
          width, separator);
    }
  }
}

struct SeparatorCandidate {
  char separator;
  SeparatorScore score{};
  bool parts_values = false;  // False if it only pads the rows.
};

SeparatorCandidate try_separator(char separator, const Sample& sample, const CsvLayout& layout,
                                 const TableOptions& options) {
  SeparatorCandidate best{separator};
  for (const Quoting quoting : {Quoting::kRelaxed, Quoting::kNone}) {
    const bool quotes = quoting == Quoting::kRelaxed;
    if (options.quotes ? *options.quotes != quotes : !quotes && !may_have_bare_quotes(separator)) {
      continue;
    }
    const Trial trial(sample, layout, {separator, quoting}, kHeadRows);
    if (usual_width(trial.widths) >= options.names.size() && score_of(trial) > best.score) {
      best = {separator, score_of(trial), trial.most_filled > 1};
    }
  }
  return best;
}

char detect_separator(const Sample& sample, CsvLayout layout, const TableOptions& options) {
  if (!options.skip_lines) layout.skip_lines = lines_of_prose(sample, layout);
  std::vector<SeparatorCandidate> candidates;
  for (const char separator : kSeparators) {
    const SeparatorCandidate each = try_separator(separator, sample, layout, options);
    if (each.score != SeparatorScore()) candidates.push_back(each);
  }
  const std::vector<std::string_view> lines = head_lines(sample, layout);
  if (candidates.empty()) {
    require_one_column(lines);
    return ',';
  }
  const auto best = *std::ranges::max_element(candidates, {}, &SeparatorCandidate::score);
  for (const SeparatorCandidate& other : candidates) {
    if (other.separator == best.separator) continue;
    const bool is_explained = other.separator == ',' && has_only_decimal_commas(lines);
    if (!best.parts_values || (other.score == best.score && !is_explained)) {
      invalid("both {} and {} make a table of it, as in {}; say which with separator=",
              excerpt({&best.separator, 1}), excerpt({&other.separator, 1}), excerpt(lines[0]));
    }
  }
  return best.separator;
}

// A writer either quotes every cell that has a quote, or knows nothing of quoting. So one flaw
// shows the second kind, unless there is more evidence of the first.
bool has_bare_quotes(const Sample& sample, const CsvLayout& layout) {
  const char separator = layout.dialect.separator;
  if (!may_have_bare_quotes(separator) || sample.text.find('"') == std::string::npos) return false;
  const Trial top(sample, layout, {separator, Quoting::kRelaxed}, 1);
  if (top.quoted > 0 && std::cmp_equal(top.quoted, top.widths[0])) return false;
  const Trial quoted(sample, layout, {separator, Quoting::kRelaxed}, SIZE_MAX);
  const Trial bare(sample, layout, {separator, Quoting::kNone}, SIZE_MAX);
  if (bare.misfits() > quoted.misfits() && bare.fitting() <= quoted.fitting()) return false;
  // A quote that opens in one line and closes in another would swallow whole rows.
  const bool swallows = quoted.spanning > 0 && bare.fitting() > std::ssize(quoted.widths);
  return quoted.flawed + (swallows ? quoted.spanning : 0) > quoted.escaped;
}

}  // namespace

size_t usual_width(std::span<const size_t> widths) {
  std::map<size_t, size_t> rows;
  for (const size_t width : widths) ++rows[width];
  // Counting cells lets a short table outweigh many notes above it. One row alone does not.
  const auto weight = [](const auto& entry) {
    const auto [width, count] = entry;
    return std::tuple(count > 1 && width > 0, width * count);
  };
  return rows.empty() ? 0 : std::ranges::max_element(rows, {}, weight)->first;
}

CsvLayout detect_dialect(const Sample& sample, const TableOptions& options) {
  const std::optional<char> declared = declared_separator(sample.text);
  CsvLayout layout{
      .encoding = sample.encoding,
      .skip_lines = std::max<int64_t>(options.skip_lines.value_or(0), declared ? 1 : 0),
      .skips_blanks = true,
      .comment = options.comment};
  const std::optional<char> given = options.separator ? options.separator : declared;
  layout.dialect.separator = given ? *given : detect_separator(sample, layout, options);
  const bool quotes = options.quotes ? *options.quotes : !has_bare_quotes(sample, layout);
  layout.dialect.quoting = quotes ? Quoting::kRelaxed : Quoting::kNone;
  return layout;
}

}  // namespace feedline
