#include "expr/ops/json_fields.h"
#include "file_bytes.h"
#include "io/json/json_lines.h"
#include "io/json/json_survey.h"
#include "io/record_file.h"
#include "io/tar_samples.h"
#include "tar_bytes.h"
#include "target.h"

namespace feedline::test {
namespace {

// Goes on after faults, as ignore_errors does.
std::string tar_samples_in_blocks(std::string_view bytes, size_t block) {
  RecordFile file("fuzzed", std::make_shared<FileInMemory>(bytes), {tar_samples_format()}, block);
  std::string all;
  for (;;) {
    std::optional<Piece> piece;
    try {
      piece = file.next();
    } catch (const Error&) {
      all += '!';
      continue;
    }
    if (!piece) return all;
    if (!piece->is_record) continue;
    try {
      const TarSample sample = split_tar_sample(piece->record);
      all += sample.key;
      for (const TarSample::Part& part : sample.parts) all.append(part.extension) += part.content;
    } catch (const Error&) {
      throw std::logic_error("the reader gave a sample that cannot be split");
    }
  }
}

void read_tar_twice(std::string_view mutated) {
  // Also with right checksums, or few changes to a header would get past them.
  std::string resigned(mutated);
  for (size_t at = 0; at + 512 <= resigned.size(); at += 512) {
    if (resigned.compare(at + 257, 5, "ustar") == 0) sign_tar_header(resigned, at);
  }
  for (const std::string_view bytes : {std::string_view(resigned), mutated}) {
    if (tar_samples_in_blocks(bytes, 700) != tar_samples_in_blocks(bytes, 8192)) {
      throw std::logic_error("the block size changed the samples");
    }
  }
}

std::vector<std::string> tar_seeds() {
  return {tar_member("d/", "", '5') + tar_member("d/a.x", "1") + tar_member("d/a.y", "") +
              tar_member("b.x", "", '2') + tar_end(),
          tar_member("@", "long/name.x", 'L') + tar_member("n", "2") + tar_end(),
          tar_member("@", "12 path=p.x\n10 size=1\n", 'x') + tar_member("n", "3") + tar_end()};
}

void survey_and_parse_json(std::string_view bytes) {
  RecordFile file("fuzzed", std::make_shared<FileInMemory>(bytes), {json_lines_format()}, 64);
  std::vector<std::string> lines;
  while (const std::optional<Piece> piece = file.next()) {
    if (piece->is_record) lines.emplace_back(piece->record);
  }
  if (lines.empty()) return;
  JsonSurvey survey({});
  JsonParser parser;
  survey.add(parser.parse(lines[0]));
  std::vector<Field> fields;
  for (const auto& [path, spec] : survey.schema()) {
    fields.push_back(make_field(path, spec, Tensor(), true));
  }
  for (const std::string& line : lines) parse_json_line(Value(Tensor::scalar(Bytes(line))), fields);
}

std::vector<std::string> json_lines_seeds() {
  return {R"({"a": -1, "b": [[1.5e3, NaN]], "c": {"d": true}})"
          "\n\n"
          R"({"c": {"d": false}, "a": 2.0, "b": null})",
          R"({"m": [{"s": "\u00e9\n"}, {"s": null}], "u": 18446744073709551615})"
          "\r\n"
          R"({"m": [], "u": 0, "other": {"": [{}]}})"};
}

const bool kFormatTargetsRegistered =
    register_fuzz_target({"tar_samples", read_tar_twice, tar_seeds}) &&
    register_fuzz_target({"json_lines", survey_and_parse_json, json_lines_seeds});

}  // namespace
}  // namespace feedline::test
