// The conformance rows of the text formats.

#include "api/access.h"
#include "conformance.h"
#include "stages/records.h"
#include "stages/table.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

// The files that the numbers in `in` choose, read in a format.
Dataset text_records(const Dataset& in, const std::string& format, const Attrs& attrs,
                     const Texts& contents) {
  static std::map<std::string, Tensor> written;
  if (!written.contains(format)) {
    std::vector<Bytes> paths;
    for (const std::string& content : contents) {
      paths.emplace_back(write_file(format + std::to_string(paths.size()), content));
    }
    written[format] = Tensor::of(paths);
  }
  const Dataset paths = in.map([&](const Exprs& x) { return Exprs{Expr(written[format])[x[0]]}; });
  return DatasetAccess::wrap(stages::records(DatasetAccess::stage_of(paths), {format, attrs}));
}

Dataset lines_of_files(const Dataset& in) {
  return text_records(in, "lines", {},
                      {"a0\na1\n", "", "\uFEFFc0", "d0\r\nd1\r\n", "\377\376e\0\n\0f\0\n\0g\0"s,
                       "h0\n\r", "\xEF\xBB\xBF", "i\r0\n"});
}

Dataset csv_rows_of_files(const Dataset& in) {
  const Attrs attrs = {{"separator", int64_t{','}},
                       {"quoting", int64_t{2}},
                       {"has_header", int64_t{1}},
                       {"skips_blanks", int64_t{1}}};
  return text_records(in, "csv", attrs,
                      {"x\na,0\n\n,\na,1\n", "x", "\"x\ny\"\r\"c,0\"", "x\r\nd0\r\nd1\r\n",
                       "\xFE\xFF\0x\0\n\0e\0\r\0f"s, "x\n\n", "x\ng0\n\n", "x\rh0\r"});
}

Dataset table_of_two_dialects(const Dataset&) {
  static const Texts paths = {write_file("commas.csv", "n,s\n1,a\n\n2,\"b\"\n"),
                              write_file("semicolons.csv", "Title\n\ns;n\r\nc;3\r\nd;4")};
  return DatasetAccess::wrap(stages::csv_table(paths, {}).rows);
}

std::vector<Row> text_rows() {
  const TensorSpec string{DType::kString, Shape()};
  // clang-format off
  return {
    {"lines", lines_of_files,
     "a0 a1 c0 d0 d1 e f g h0 i0", "a0 a1 c0 ! e f g h0 i0", kUnknownCardinality, 0, {string}},
    {"csv", csv_rows_of_files,
     "a,0 a,1 \"c,0\" d0 d1 e f g0 h0", "a,0 a,1 \"c,0\" ! e f g0 h0", kUnknownCardinality, 0, {string}},
    {"csv_table", table_of_two_dialects,
     "1:a 2:b 3:c 4:d", nullptr, kUnknownCardinality, 0, {kInt, string}},
  };
  // clang-format on
}

const bool kTextRowsRegistered = register_rows(text_rows);

}  // namespace
}  // namespace feedline::test
