// Builds the plan of a table: for each run of files that are saved alike, their rows and a map.

#include "stages/table.h"

#include <algorithm>
#include <limits>

#include "base/utf8.h"
#include "kernels/convert.h"
#include "stages/records.h"
#include "stages/stages.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

Value strings(std::span<const std::string> texts) {
  return Value(Tensor::of(std::vector<Bytes>(texts.begin(), texts.end())));
}

// What a missing cell becomes. Empty if there is nothing that it could.
Tensor fallback_of(const std::string& name, DType dtype, const TableOptions& options) {
  if (const auto entry = options.defaults.find(name); entry != options.defaults.end()) {
    return in_context(text("the default of column {}", excerpt(name)), [&] {
      if (entry->second.shape().rank() != 0) {
        invalid("it must be a scalar, but has shape {}", entry->second.shape());
      }
      return convert_exactly(entry->second, dtype);
    });
  }
  if (!is_floating(dtype)) return Tensor(dtype, {0});
  return convert_exactly(Tensor::scalar(std::numeric_limits<double>::quiet_NaN()), dtype);
}

Attrs attrs_of(const CsvLayout& layout) {
  return {{"encoding", layout.encoding},
          {"separator", int64_t{static_cast<uint8_t>(layout.dialect.separator)}},
          {"quoting", static_cast<int64_t>(layout.dialect.quoting)},
          {"skip_lines", layout.skip_lines},
          {"has_header", int64_t{layout.has_header}},
          {"header", layout.header},
          {"skips_blanks", int64_t{layout.skips_blanks}},
          {"comment", layout.comment},
          {"footer", layout.footer}};
}

StagePtr rows_of(const TableSurvey& survey, const TablePart& part) {
  const StagePtr paths = from_tensor_slices(std::vector{strings(part.paths)});
  const StagePtr rows = records(paths, NamedFormat("csv", attrs_of(part.layout)));
  const auto parse = [&](const std::vector<Value>& row) {
    return parse_table_row(row[0], survey, part);
  };
  return map(rows, trace_function("columns", rows->spec(), parse), std::nullopt);
}

// By halves, since each join copies the list of what it joins.
StagePtr rows_of(const TableSurvey& survey, std::span<const TablePart> parts) {
  if (parts.size() == 1) return rows_of(survey, parts[0]);
  const size_t half = parts.size() / 2;
  return concatenate(rows_of(survey, parts.first(half)), rows_of(survey, parts.subspan(half)));
}

}  // namespace

std::vector<Value> parse_table_row(const Value& row, const TableSurvey& survey,
                                   const TablePart& part) {
  const TableOptions& options = survey.options();
  const std::vector<DType> dtypes = survey.dtypes();
  std::vector<Value> inputs = {row, strings(options.missing), strings(survey.names())};
  std::vector<int64_t> decimal;
  std::vector<int64_t> grouped;
  std::vector<int64_t> doubtful;
  std::vector<int64_t> inferred;
  for (size_t i = 0; const std::string& name : survey.names()) {
    inputs.emplace_back(fallback_of(name, dtypes[i], options));
    decimal.push_back(part.form.notations[i].decimal);
    grouped.push_back(part.form.notations[i].grouped);
    doubtful.push_back(part.form.notations[i].is_doubtful);
    inferred.push_back(!options.dtype_of(name));
    ++i;
  }
  return apply_op("table_row", inputs,
                  {{"separator", int64_t{static_cast<uint8_t>(part.layout.dialect.separator)}},
                   {"quotes", int64_t{part.layout.dialect.quoting != Quoting::kNone}},
                   {"targets", part.form.targets},
                   {"widths", part.form.widths},
                   {"strips", int64_t{part.form.strips}},
                   {"doubts_quotes", int64_t{part.form.doubts_quotes}},
                   {"decimal", decimal},
                   {"grouped", grouped},
                   {"doubtful", doubtful},
                   {"inferred", inferred}});
}

Table csv_table(std::span<const std::string> paths, const TableOptions& options,
                const std::function<void()>& between_files) {
  constexpr int64_t kLeastSample = int64_t{64} << 10;
  return in_context("csv", [&] {
    TableSurvey survey(options);
    if (paths.empty()) invalid("there are no files");
    const int64_t share = std::max(options.sample_bytes / std::ssize(paths),
                                   std::min(options.sample_bytes, kLeastSample));
    for (const std::string& path : paths) {
      between_files();
      const Sample sample = read_sample(path, open_file(path), options.encoding, share);
      in_context(text("'{}'", path), [&] { survey.add(path, sample); });
    }
    return Table{rows_of(survey, survey.parts()), survey.names()};
  });
}

}  // namespace feedline::stages
