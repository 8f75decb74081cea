// Turns one row of a surveyed table into a scalar for each column.
//
// Inputs: the row, the texts that mean "missing", the columns' names, and for each column what a
// missing cell becomes, which may be empty. The attributes spell out a Dialect and a RowForm:
// `separator`, `quotes`, `targets`, `widths`, `strips`, `doubts_quotes`, and for each column
// `decimal`, `grouped`, `doubtful` and `inferred`.

#include <algorithm>
#include <bitset>

#include "base/dtypes.h"
#include "base/utf8.h"
#include "expr/ops/arguments.h"
#include "io/text/cell_value.h"
#include "io/text/table.h"

namespace feedline {
namespace {

constexpr size_t kFirstFallback = 3;

// The texts that stand for no value. Nearly every cell is told from them by its first byte.
class MissingMarks {
 public:
  explicit MissingMarks(const Tensor& marks) : marks_(marks) {
    if (!marks) invalid("the texts for missing cells must be constant");
    for (const Bytes& mark : marks.values<Bytes>()) {
      if (!mark.view().empty()) starts_.set(static_cast<uint8_t>(mark.view()[0]));
    }
  }

  bool contains(std::string_view cell) const {
    if (cell.empty()) return true;
    if (!starts_[static_cast<uint8_t>(cell[0])]) return false;
    return std::ranges::count(marks_.values<Bytes>(), cell, &Bytes::view) > 0;
  }

 private:
  Tensor marks_;
  std::bitset<256> starts_;
};

class TableRowParser {
 public:
  explicit TableRowParser(const OpUse& use)
      : dialect_{static_cast<char>(use.attrs.get<int64_t>("separator")),
                 use.attrs.flag("quotes") ? Quoting::kRelaxed : Quoting::kNone},
        targets_(use.attrs.get<std::vector<int64_t>>("targets")),
        widths_(use.attrs.get<std::vector<int64_t>>("widths")),
        missing_(use.input(1).constant),
        strips_(use.attrs.flag("strips")),
        doubts_quotes_(use.attrs.flag("doubts_quotes")) {
    const size_t count = use.inputs.size() - kFirstFallback;
    const auto per_column = [&](std::string_view name) {
      auto values = use.attrs.get<std::vector<int64_t>>(name);
      if (values.size() != count) invalid("{} must have a value for each column", name);
      return values;
    };
    const auto decimal = per_column("decimal");
    const auto grouped = per_column("grouped");
    const auto doubtful = per_column("doubtful");
    const auto inferred = per_column("inferred");
    for (size_t i = 0; i < count; ++i) {
      columns_.push_back({use.dtype(kFirstFallback + i),
                          {static_cast<char>(decimal[i]), grouped[i] != 0, doubtful[i] != 0},
                          inferred[i] != 0});
    }
    require_every_column_filled();
  }

  void operator()(const Call& call) {
    const Bytes& row = *call.input(0).data<Bytes>();
    if (!is_utf8(row.view())) {
      invalid("the row is not UTF-8: {}; give the file's encoding=",
              excerpt(first_foreign_cell(row.view())));
    }
    split(row.view());
    for (size_t i = 0; i < cells_.size(); ++i) {
      const int64_t target = i < targets_.size() ? targets_[i] : RowForm::kEmpty;
      const std::string_view value = cells_[i].value(unescaped_);
      if (target >= 0) {
        store(call, target, cells_[i], value);
      } else if (target == RowForm::kEmpty && !stripped(value).empty()) {
        invalid("cell {} holds {}, but the header gives it no name", i + 1, excerpt(value));
      }
    }
  }

 private:
  struct Column {
    DType dtype;
    Notation notation;
    bool is_inferred;
  };

  void require_every_column_filled() const {
    std::vector<int64_t> filled = targets_;
    std::erase_if(filled, [](int64_t target) { return target < 0; });
    std::ranges::sort(filled);
    bool fits = filled.size() == columns_.size() && !widths_.empty() &&
                std::ranges::min(widths_) >= std::ssize(targets_);
    for (size_t i = 0; i < filled.size(); ++i) fits = fits && std::cmp_equal(filled[i], i);
    if (!fits) invalid("every row must have one cell for each column");
  }

  std::string_view first_foreign_cell(std::string_view row) const {
    Cells cells(row, dialect_);
    while (!cells.done()) {
      if (const Cell cell = cells.next(); !is_utf8(cell.raw)) return cell.raw;
    }
    return row;
  }

  void split(std::string_view row) {
    const int64_t most = std::ranges::max(widths_);
    int64_t width = 0;
    cells_.clear();
    for (Cells cells(row, dialect_); !cells.done(); ++width) {
      const Cell cell = cells.next();
      if (cell.is_broken()) {
        invalid("cell {} {}: {}; quotes=False reads quotes as text", width + 1, describe(cell.flaw),
                excerpt(cell.raw));
      }
      if (doubts_quotes_ && cell.raw.size() > 1 && cell.raw.starts_with('"') &&
          cell.raw.ends_with('"')) {
        invalid(
            "cell {} is in quotes, which the file's start never has: {}; say with quotes=True or "
            "quotes=False whether they are to be removed",
            width + 1, excerpt(cell.raw));
      }
      if (width < most) cells_.push_back(cell);
    }
    if (std::ranges::find(widths_, width) == widths_.end()) {
      invalid("the row has {} cell(s), but the table has {}, with {} between them: {}", width,
              widths_.back(), excerpt({&dialect_.separator, 1}), excerpt(row));
    }
  }

  void store(const Call& call, size_t index, const Cell& cell, std::string_view value) {
    const Column& column = columns_[index];
    const Tensor& fallback = call.input(kFirstFallback + index);
    std::byte* place = call.output(index).allocate(column.dtype, Shape()).mutable_data();
    const std::string_view bare = stripped(value);
    const bool is_missing = missing_.contains(bare);
    if (is_missing && fallback.size() > 0) {
      copy_values(column.dtype, place, fallback.data(), 1);
    } else if (column.dtype == DType::kString) {
      const std::string_view kept = strips_ && !cell.is_quoted ? bare : value;
      *reinterpret_cast<Bytes*>(place) =
          cell.has_doubled_quotes ? Bytes(kept) : call.input(0).data<Bytes>()->part(kept);
    } else if (column.notation.is_doubtful && has_two_values(bare, respelled_)) {
      invalid("{}", describe_ambiguity(name_of(call, index), excerpt(bare)));
    } else if (is_missing || !store_cell(bare, column.dtype, column.notation, column.is_inferred,
                                         place, respelled_)) {
      refuse(call, index, bare);
    }
  }

  static std::string name_of(const Call& call, size_t index) {
    return excerpt(call.input(2).data<Bytes>()[index].view());
  }

  [[noreturn]] void refuse(const Call& call, size_t index, std::string_view cell) const {
    const Column& column = columns_[index];
    const std::string name = name_of(call, index);
    if (missing_.contains(cell)) {
      invalid(
          "column {} has no value here, which {} cannot express; give defaults={{{}: ...}}, or "
          "a float dtype for NaN",
          name, column.dtype, name);
    }
    if (!column.is_inferred) {
      invalid("column {} is to be {}, but this cell is {}", name, column.dtype, excerpt(cell));
    }
    invalid(
        "column {} was taken for {} from the start of the data, but this cell is {}; give "
        "dtype={{{}: ...}}, or a larger sample_bytes=",
        name, column.dtype, excerpt(cell), name);
  }

  Dialect dialect_;
  std::vector<int64_t> targets_;
  std::vector<int64_t> widths_;
  MissingMarks missing_;
  bool strips_;
  bool doubts_quotes_;
  std::vector<Column> columns_;
  std::vector<Cell> cells_;
  std::string unescaped_;
  std::string respelled_;
};

std::vector<ValueInfo> infer_table_row(const OpUse& use) {
  const auto count = static_cast<int64_t>(use.inputs.size() - kFirstFallback);
  if (common_dtype(use, 0, kFirstFallback) != DType::kString || use.shape(0) != Shape() ||
      use.shape(2) != Shape{count}) {
    invalid("it takes one string, and a name for each column");
  }
  const TableRowParser checks_attributes(use);
  std::vector<ValueInfo> outputs;
  for (size_t i = kFirstFallback; i < use.inputs.size(); ++i) {
    if (is_half(use.dtype(i))) {
      fail(Code::kWrongType, "a column cannot be {}; read float32, and cast it", use.dtype(i));
    }
    outputs.push_back({.spec = {use.dtype(i), Shape()}});
  }
  return outputs;
}

const bool kTableRowRegistered = register_ops({
    {.name = "table_row",
     .min_inputs = kFirstFallback + 1,
     .max_inputs = Op::kAnyNumber,
     .infer = infer_table_row,
     .prepare = [](const OpUse& use) { return Kernel(TableRowParser(use)); }},
});

}  // namespace
}  // namespace feedline
