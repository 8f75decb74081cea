// TensorFlow's conversion of CSV records to columns.
//
// Inputs: the records, the text that means "missing", and a default for each output, which is empty
// if the column is required. Attributes: `separator` (a byte), `quotes`, either of `select` and
// `exclude` (column numbers), and `from_file` for the small ways in which CsvDataset differs.

#include <algorithm>

#include "base/dtypes.h"
#include "base/utf8.h"
#include "expr/ops/arguments.h"
#include "io/text/csv_syntax.h"
#include "io/text/numbers.h"

namespace feedline {
namespace {

constexpr size_t kFirstCsvDefault = 2;

template <class T>
constexpr bool kIsCsvNumber =
    std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t> || std::is_floating_point_v<T>;

void require_csv_default(const Shape& shape, size_t column) {
  if (shape.has_rank() && (shape.rank() > 1 || (shape.rank() == 1 && shape[0] > 1))) {
    invalid("record_defaults[{}] must have one value or none, but has shape {}", column, shape);
  }
}

std::vector<int64_t> column_numbers(const Attrs& attrs, std::string_view name) {
  auto numbers = attrs.find_as<std::vector<int64_t>>(name).value_or(std::vector<int64_t>());
  if (!numbers.empty() && (numbers[0] < 0 || std::ranges::adjacent_find(
                                                 numbers, std::greater_equal()) != numbers.end())) {
    invalid("{}_cols must increase from 0 or more, got [{}]", name, join(numbers));
  }
  return numbers;
}

class CsvDecoder {
 public:
  explicit CsvDecoder(const OpUse& use)
      : dialect_{static_cast<char>(use.attrs.get<int64_t>("separator")),
                 use.attrs.flag("quotes") ? Quoting::kStrict : Quoting::kNone},
        selected_(column_numbers(use.attrs, "select")),
        excluded_(column_numbers(use.attrs, "exclude")),
        from_file_(use.attrs.flag("from_file")),
        outputs_(use.inputs.size() - kFirstCsvDefault) {
    if (!selected_.empty() && !excluded_.empty()) {
      invalid("give select_cols or exclude_cols, not both");
    }
    if (!selected_.empty() && selected_.size() != outputs_.size()) {
      invalid("select_cols has {} columns, but record_defaults has {}", selected_.size(),
              outputs_.size());
    }
  }

  void operator()(const Call& call) {
    const Tensor& records = call.input(0);
    require_scalar(call.input(1).shape(), "na_value");
    missing_ = call.input(1).data<Bytes>()->view();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Tensor& fallback = call.input(kFirstCsvDefault + i);
      require_csv_default(fallback.shape(), i);
      outputs_[i] = {&call.output(i).allocate(fallback.dtype(), records.shape()), &fallback};
    }
    for (int64_t index = 0; index < records.size(); ++index) {
      try {
        decode(records.data<Bytes>()[index], index);
      } catch (Error& error) {
        if (records.shape().rank() > 0) error.prefix(text("record {}", index));
        throw;
      }
    }
  }

 private:
  struct Output {
    Tensor* values = nullptr;
    const Tensor* fallback = nullptr;
  };

  void decode(const Bytes& record, int64_t index) {
    Cells cells(record.view(), dialect_);
    size_t kept = 0;
    size_t passed = 0;
    for (int64_t column = 0; has_cell(cells, record, kept); ++column) {
      const Cell cell = cells.next();
      check(cell, column);
      if (passed < excluded_.size() && excluded_[passed] == column) {
        ++passed;
      } else if (selected_.empty() || (kept < selected_.size() && selected_[kept] == column)) {
        if (kept < outputs_.size()) {
          store(record, cell.value(scratch_), outputs_[kept], index, column);
        }
        ++kept;
      }
    }
    if (kept != outputs_.size()) {
      invalid("expected {} fields, but found {} in {}", outputs_.size(), kept,
              excerpt(record.view()));
    }
  }

  bool has_cell(Cells& cells, const Bytes& record, size_t kept) const {
    if (from_file_) return !cells.done();
    cells.pass_line_ends();
    return !cells.done() && !record.view().empty() &&
           (selected_.empty() || kept < selected_.size());
  }

  void check(const Cell& cell, int64_t column) const {
    if (cell.flaw != Cell::Flaw::kNone) {
      invalid("field {} {}: {}; use_quote_delim=False reads quotes as text", column,
              describe(cell.flaw), excerpt(cell.raw));
    }
    const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r'; };
    if (!from_file_ && !cell.is_quoted && std::ranges::any_of(cell.raw, ends_line)) {
      invalid("field {} has a line end, but is not in quotes: {}", column, excerpt(cell.raw));
    }
  }

  void store(const Bytes& record, std::string_view field, Output output, int64_t index,
             int64_t column) const {
    const DType dtype = output.values->dtype();
    std::byte* place = output.values->mutable_data() + (index * size_of(dtype));
    if (field.empty() || field == missing_) {
      if (output.fallback->size() == 0) invalid("field {} is missing, and has no default", column);
      copy_values(dtype, place, output.fallback->data(), 1);
      return;
    }
    visit_dtype(dtype, [&]<class T>() {
      T& result = *reinterpret_cast<T*>(place);
      if constexpr (std::is_same_v<T, Bytes>) {
        result = field.data() == scratch_.data() ? Bytes(field) : record.part(field);
      } else if constexpr (kIsCsvNumber<T>) {
        const std::optional<T> value = parse_number<T>(field);
        if (!value) invalid("field {} is not a valid {}: {}", column, dtype, excerpt(field));
        result = *value;
      }
    });
  }

  Dialect dialect_;
  std::vector<int64_t> selected_;
  std::vector<int64_t> excluded_;
  bool from_file_;
  std::vector<Output> outputs_;
  std::string_view missing_;
  std::string scratch_;
};

std::vector<ValueInfo> infer_decode_csv(const OpUse& use) {
  if (common_dtype(use, 0, kFirstCsvDefault) != DType::kString) {
    fail(Code::kWrongType, "the records must be strings, got {}", use.dtype(0));
  }
  require_scalar(use.shape(1), "na_value");
  const CsvDecoder checks_attributes(use);
  std::vector<ValueInfo> outputs;
  for (size_t i = kFirstCsvDefault; i < use.inputs.size(); ++i) {
    const DType dtype = use.dtype(i);
    if (dtype != DType::kString && !visit_dtype(dtype, []<class T>() { return kIsCsvNumber<T>; })) {
      fail(Code::kWrongType,
           "record_defaults[{}] must be int32, int64, float32, float64 or string, got {}",
           outputs.size(), dtype);
    }
    require_csv_default(use.shape(i), outputs.size());
    outputs.push_back({.spec = {dtype, use.shape(0)}});
  }
  return outputs;
}

const bool kDecodeCsvRegistered = register_ops({
    {.name = "decode_csv",
     .min_inputs = kFirstCsvDefault + 1,
     .max_inputs = Op::kAnyNumber,
     .infer = infer_decode_csv,
     .prepare = [](const OpUse& use) { return Kernel(CsvDecoder(use)); }},
});

}  // namespace
}  // namespace feedline
