#include "io/text/footer.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

struct TailRow : SampleRow {
  std::string_view label{};  // The first cell that is not empty.
  size_t filled = 0;
};

std::deque<TailRow> last_rows(const Sample& sample, const CsvLayout& layout) {
  std::deque<TailRow> tail;
  SampleRows rows(sample, layout);
  if (layout.has_header) rows.next();
  while (const std::optional<SampleRow> row = rows.next()) {
    tail.push_back({*row});
    if (tail.size() > kHeadRows) tail.pop_front();
  }
  for (TailRow& row : tail) {
    for (Cells cells(row.text, layout.dialect); !cells.done();) {
      const std::string_view cell = stripped(cells.next().raw);
      if (!cell.empty() && row.filled++ == 0) row.label = cell;
    }
  }
  return tail;
}

bool is_labelled_total(const TailRow& row) {
  constexpr std::array<std::string_view, 6> kWords = {"total ", "totals ", "grand total ",
                                                      "sum ",   "summe ",  "gesamt "};
  std::string words;
  for (const char byte : row.label.substr(0, 16)) {
    const char lower = static_cast<char>(byte | ('a' - 'A'));
    words += lower >= 'a' && lower <= 'z' ? lower : ' ';
  }
  words += ' ';
  return std::ranges::any_of(kWords, [&](auto word) { return words.starts_with(word); });
}

// As in "Source: the census" or "# Made by hand".
bool is_labelled_note(const TailRow& row) {
  return row.label.starts_with('#') || row.label.ends_with(':') ||
         row.label.find(": ") != std::string_view::npos;
}

}  // namespace

FooterSigns find_footer_signs(const Sample& sample, const CsvLayout& layout) {
  if (!sample.is_whole) return {};
  const std::deque<TailRow> tail = last_rows(sample, layout);
  if (tail.empty()) return {};
  const size_t most = std::ranges::max(tail, {}, &TailRow::filled).filled;
  auto last_full = tail.end() - 1;
  while (last_full != tail.begin() && 2 * last_full->filled <= most) --last_full;

  // Data can be sparse too, so a note must also differ in a second way from the last full row.
  const auto is_aside = [&](const TailRow& row) {
    return (row.follows_blank && !last_full->follows_blank) ||
           (is_labelled_note(row) && !is_labelled_note(*last_full));
  };
  const auto first = [&](const auto& from, const auto& test) {
    const auto found = std::find_if(from, tail.end(), test);
    return found == tail.end() ? std::nullopt : std::optional<SampleRow>(*found);
  };
  return {.totals = first(last_full, is_labelled_total), .note = first(last_full + 1, is_aside)};
}

void refuse_footer(const SampleRow& row, std::string_view predicate) {
  // Enough to tell it from the rows above, in whole characters.
  std::string_view start = row.text.substr(0, 24);
  while (!is_utf8(start)) start.remove_suffix(1);
  invalid("line {} {}: {}; footer={} ends the table above it, and footer='' reads it as a row",
          row.line, predicate, excerpt(row.text), excerpt(start));
}

}  // namespace feedline
