// Lines, CSV rows, the detection of a table's form, and transcoding.

#include <array>
#include <stdexcept>

#include "base/utf8.h"
#include "file_bytes.h"
#include "io/record_file.h"
#include "io/text/encoding.h"
#include "io/text/lines.h"
#include "stages/table.h"
#include "target.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

void require_of_text(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// The records, with "!" for each fault.
std::vector<std::string> cut_text(std::string_view content, const RecordFormatPtr& format,
                                  size_t block_size) {
  RecordFile file("text", std::make_shared<FileInMemory>(content), {format}, block_size);
  std::vector<std::string> records;
  while (true) {
    try {
      const std::optional<Piece> piece = file.next();
      if (!piece) return records;
      if (piece->is_record) records.emplace_back(piece->record);
    } catch (const Error&) {
      records.emplace_back("!");
    }
  }
}

// Padding takes the input past the first block, so that blocks end inside it.
std::vector<std::string> cut_text_in_any_blocks(std::string_view content,
                                                const RecordFormatPtr& format) {
  const std::string padded = std::string(4095, 'p') + "\n" + std::string(content);
  require_of_text(cut_text(padded, format, 1) == cut_text(padded, format, 1 << 16),
                  "blocks change the records");
  return cut_text(content, format, 7);
}

void fuzz_lines(std::string_view input) {
  for (const std::string& line : cut_text_in_any_blocks(input, line_format())) {
    require_of_text(line.find_first_of("\r\n") == std::string::npos, "a line has a line end");
  }
}

void fuzz_csv_rows(std::string_view input) {
  cut_text_in_any_blocks(input,
                         csv_format({.dialect = {.quoting = Quoting::kRelaxed}, .comment = "#"}));
  for (const std::string& row : cut_text_in_any_blocks(input, csv_format({}))) {
    const std::array inputs = {Value(Tensor::scalar(Bytes(row))),
                               Value(Tensor::scalar(Bytes("NA"))), Value(Tensor::scalar(0)),
                               Value(Tensor::scalar(0.0F)), Value(Tensor::scalar(Bytes()))};
    for (const int64_t from_file : {1, 0}) {
      apply_op("decode_csv", inputs,
               {{"separator", int64_t{','}}, {"quotes", int64_t{1}}, {"from_file", from_file}});
    }
  }
}

void fuzz_table(std::string_view input) {
  TableSurvey survey({});
  // Half of the inputs are sampled only in part.
  const size_t size = input.size() % 2 == 0 ? 1 << 20 : 1;
  survey.add("text", read_sample("text", std::make_shared<FileInMemory>(input), "", size));
  const TablePart& part = survey.parts()[0];
  for (const std::string& row : cut_text(input, csv_format(part.layout), 64)) {
    for (const Value& cell :
         stages::parse_table_row(Value(Tensor::scalar(Bytes(row))), survey, part)) {
      const bool is_text = cell.spec().dtype == DType::kString;
      require_of_text(!is_text || is_utf8(cell.tensor().data<Bytes>()->view()),
                      "a cell is not UTF-8");
    }
  }
}

void fuzz_transcoding(std::string_view input) {
  constexpr std::array kEncodings = {"utf-16-le", "utf-16be", "utf-32le", "cp1252", "shift_jis"};
  require_of_text(is_utf8(excerpt(input)), "an excerpt is not UTF-8");
  if (input.empty()) return;
  const char* encoding = kEncodings.at(static_cast<uint8_t>(input[0]) % kEncodings.size());
  require_of_text(is_utf8(transcode(input.substr(1), encoding)), "the result is not UTF-8");
  guess_encoding(input);
}

std::vector<std::string> line_seeds() {
  return {"one\r\n\ntwo\rthree", "\xEF\xBB\xBFmarked\n", "\xFF\xFEw\0i\0\n\0d\0e\0"s};
}

std::vector<std::string> csv_row_seeds() {
  return {"1,2.5,a\r\n,NA,\"b,\"\"c\"\"\r\nd\"\r+3, -0x1p3 ,\n", "\xEF\xBB\xBF\"7\",1e50,\"\""};
}

std::vector<std::string> table_seeds() {
  std::string tall = "a\tb\n";
  for (int i = 0; i < 20; ++i) tall += "\"say\" it\t2\n";
  return {"Title,,\n\nid, name ,ok\n1,\"a\nb\",true\n,,\n2,\xC3\xA9,FALSE\n",
          "sep=;\r\nx;y;x;\r\n1.234,5;007;\xE9t\xE9;\r\nNA;8;;\r\n",
          "\xFF\xFEn\0|\0m\0\n\0-\0001\0|\0e\0"s, tall, tall + "\n"};
}

std::vector<std::string> transcoding_seeds() {
  return {"\0a\0\xE9\0"s, "\1\0a\0b"s, "\2a\0\0\0"s, "\3caf\xE9", "\4ab"};
}

const bool kTextTargetsRegistered =
    register_fuzz_target({"lines", fuzz_lines, line_seeds}) &&
    register_fuzz_target({"csv_rows", fuzz_csv_rows, csv_row_seeds}) &&
    register_fuzz_target({"table", fuzz_table, table_seeds}) &&
    register_fuzz_target({"transcoding", fuzz_transcoding, transcoding_seeds});

}  // namespace
}  // namespace feedline::test
