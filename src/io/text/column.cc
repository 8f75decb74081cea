#include "io/text/column.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

int64_t numbers_in(const CellCounts& tally) {
  return tally.kinds[Numeral::kInteger] + tally.kinds[Numeral::kLongInteger] +
         tally.kinds[Numeral::kReal];
}

// Text this rare is a slip, a row of units or a spreadsheet's error, and not the column's nature.
bool is_numeric_but_for_slips(const CellCounts& tally) {
  const int64_t texts = tally.kinds[Numeral::kText];
  return numbers_in(tally) >= (texts == 1 ? 3 : 100 * texts);
}

Witness witness(std::string_view cell, int64_t line) {
  return {text("line {}", line), excerpt(cell)};
}

DType infer_dtype(const std::string& name, const CellCounts& tally, const Tensor* fallback) {
  const int64_t texts = tally.kinds[Numeral::kText];
  const bool has_gaps = tally.missing > 0 && !fallback;
  if (tally.kinds[Numeral::kCode] > 0) return DType::kString;
  if (numbers_in(tally) == 0) {
    if (texts == 0 && fallback) return fallback->dtype();
    return texts > 0 && texts == tally.truths && !has_gaps ? DType::kBool : DType::kString;
  }
  if (texts > 0) {
    if (!is_numeric_but_for_slips(tally)) return DType::kString;
    invalid(
        "{}: column {} holds numbers, but this cell is {}; dtype={{{}: tf.string}} keeps the "
        "column as text, "
        "or if the cell means no value, list it in missing=",
        tally.first_text.place, excerpt(name), tally.first_text.cell, excerpt(name));
  }
  if (fallback && fallback->dtype() == DType::kString) return DType::kString;
  const bool has_reals =
      tally.kinds[Numeral::kReal] > 0 || (fallback && is_floating(fallback->dtype()));
  if (!has_reals && !has_gaps) return DType::kInt64;
  return tally.kinds[Numeral::kLongInteger] > 0 ? DType::kString : DType::kFloat64;
}

}  // namespace

void CellCounts::add(const CellCounts& other, std::string_view path) {
  for (size_t i = 0; i < kinds.size(); ++i) kinds[i] += other.kinds[i];
  truths += other.truths;
  missing += other.missing;
  for (const auto member : {&CellCounts::first_text, &CellCounts::ambiguous}) {
    const Witness& theirs = other.*member;
    if (theirs && !(this->*member)) {
      this->*member = {text("'{}': {}", path, theirs.place), theirs.cell};
    }
  }
}

std::string describe_ambiguity(std::string_view column, std::string_view cell) {
  return text(
      "in column {}, {} may have a decimal mark or a mark between thousands; "
      "say which with decimal='.' or decimal=','",
      column, cell);
}

DType choose_dtype(const std::string& name, const CellCounts& tally, const TableOptions& options) {
  const auto entry = options.defaults.find(name);
  const Tensor* fallback = entry == options.defaults.end() ? nullptr : &entry->second;
  const std::optional<DType> given = options.dtype_of(name);
  const DType dtype = given ? *given : infer_dtype(name, tally, fallback);
  if (is_numeric(dtype) && tally.ambiguous) {
    invalid("{}: {}", tally.ambiguous.place,
            describe_ambiguity(excerpt(name), tally.ambiguous.cell));
  }
  return dtype;
}

void ColumnSample::add(std::string_view cell, int64_t line, const TableOptions& options) {
  is_used_ = is_used_ || !cell.empty();
  if (cell.empty() || std::ranges::find(options.missing, cell) != options.missing.end()) {
    ++missing_;
    for (Reading& each : readings_) each.last = 0;
    return;
  }
  truths_ += parse_truth(cell) ? 1 : 0;
  const auto read = [&](char mark) {
    const Numeral plain = Numeral::of(respell(cell, {.decimal = mark}, scratch_));
    if (plain.kind != Numeral::kText) return plain;
    const Numeral grouped =
        Numeral::of(respell(cell, {.decimal = mark, .grouped = true}, scratch_));
    reading(mark).grouped = reading(mark).grouped || grouped.kind != Numeral::kText;
    return grouped;
  };
  // Words, and plain integers, read alike with either mark.
  const bool is_word = cell[0] >= 'A' && cell[0] <= 'z';
  const bool is_digits = std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; });
  const Numeral point = is_word || is_digits ? Numeral::of(cell) : read('.');
  const Numeral comma = is_word || is_digits ? point : read(',');
  count('.', point, cell, line);
  count(',', comma, cell, line);
  if (comma.kind == Numeral::kText) {
    reading('.').alone += point.kind != Numeral::kText ? 1 : 0;
  } else if (point.kind == Numeral::kText) {
    // Points alone show nothing: 192.168.100.200 is no number.
    reading(',').alone += cell.find(',') != std::string_view::npos ? 1 : 0;
  } else if (!two_valued_ && has_two_values(cell, scratch_)) {
    two_valued_ = witness(cell, line);
  }
}

void ColumnSample::count(char mark, const Numeral& numeral, std::string_view cell, int64_t line) {
  Reading& own = reading(mark);
  ++own.tally.kinds[numeral.kind];
  if (numeral.kind == Numeral::kText && !own.tally.first_text) {
    own.tally.first_text = witness(cell, line);
  }
  own.sum += own.last = numeral.real;
}

std::optional<char> ColumnSample::own_mark() const {
  const char mark = reading(',').alone > reading('.').alone ? ',' : '.';
  const bool shows = reading(mark).alone > 0 && is_numeric_but_for_slips(reading(mark).tally);
  return shows ? std::optional(mark) : std::nullopt;
}

bool ColumnSample::ends_with_sum() const {
  constexpr double kRounding = 1e-3;
  return std::ranges::any_of(readings_, [](const Reading& each) {
    return numbers_in(each.tally) > 2 &&
           std::abs(each.sum - (2 * each.last)) < kRounding * std::abs(each.last);
  });
}

std::pair<Notation, CellCounts> ColumnSample::settle(std::optional<char> file_mark, char separator,
                                                     const TableOptions& options) const {
  const std::optional<char> shown = options.decimal ? options.decimal : own_mark();
  const char mark = shown.value_or(file_mark.value_or('.'));
  CellCounts tally = reading(mark).tally;
  tally.truths = truths_;
  tally.missing = missing_;
  // Other columns never settle what 1.234 is, since their 24.12 may be a date. It is a fraction
  // unless something speaks for thousands, as semicolons do, which come with decimal commas.
  const bool is_doubtful = !shown && (separator == ';' || mark == ',' || reading('.').grouped);
  if (is_doubtful) tally.ambiguous = two_valued_;
  return {{mark, options.decimal.has_value() || reading(mark).grouped, is_doubtful}, tally};
}

}  // namespace feedline
