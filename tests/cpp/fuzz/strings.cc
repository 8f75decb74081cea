// Vocabulary files, the boxes of ragged rows, and the ops that read strings as UTF-8.

#include <array>
#include <stdexcept>

#include "base/utf8.h"
#include "expr/trace.h"
#include "file_bytes.h"
#include "kernels/lookup_table.h"
#include "kernels/ragged_boxes.h"
#include "kernels/vocabulary.h"
#include "target.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

void fuzz_vocabulary(std::string_view input) {
  const auto file = std::make_shared<FileInMemory>(input);
  const Element entries = read_vocabulary("words", file, {});
  const Tensor handle = LookupTable::make(entries[0], entries[1]);
  StringWriter writer;
  Slot ids;
  LookupTable::of(handle)->look_up(entries[0], Tensor::scalar<int64_t>(-1), writer, ids);
  if (ids.value() != entries[1]) throw std::logic_error("a word does not give its line");
  read_vocabulary("fields", file, {.key = {0, DType::kString}, .value = {1, DType::kFloat32}});
}

std::vector<std::string> vocabulary_seeds() {
  return {"\xEF\xBB\xBFone\t1\r\ntwo\t2.5\r\n\r\n", "\xFF\xFEw\0\t\0007\0"s,
          compressed("a\t1\nb\t2\tmore", Compression::kGzip)};
}

// The first byte chooses the dtype.
void fuzz_ragged_boxes(std::string_view input) {
  if (input.empty()) return;
  const DType dtype = input[0] % 2 == 0 ? DType::kString : DType::kInt32;
  const std::vector boxes(2, Bytes(input.substr(1)));
  Slot values;
  Slot splits;
  unbox_ragged_rows(boxes, {dtype, Shape::unknown()}, values, splits);
  const Ragged rows(values.value(), splits.value());
  if (box_ragged_row(rows.row(0)) != box_ragged_row(rows.row(1))) {
    throw std::logic_error("equal boxes hold different rows");
  }
}

std::vector<std::string> ragged_box_seeds() {
  const Tensor strings = Tensor::of<Bytes>({Bytes("a"), Bytes(), Bytes("bc")});
  const Tensor numbers = Tensor::of<int32_t>({1, 2, 3, 4}).reshaped({2, 2});
  return {"0"s.append(box_ragged_row({&strings, 0, 3}).view()),
          "1"s.append(box_ragged_row({&numbers, 0, 2}).view())};
}

void fuzz_characters(std::string_view input) {
  const std::array text = {Value(Tensor::scalar(Bytes(input))), Value(Tensor::scalar(-1)),
                           Value(Tensor::scalar(2))};
  for (const char* op : {"unicode_split", "string_lower", "string_upper"}) {
    const Attrs attrs = {{"one_row", int64_t{1}}, {"encoding", "utf-8"}};
    const Tensor result = apply_op(op, std::span(text).first(1), attrs)[0].tensor();
    for (const Bytes& each : result.values<Bytes>()) {
      if (!is_utf8(each.view())) throw std::logic_error("a result is not UTF-8");
    }
  }
  apply_op("substr", text, {{"unit", "UTF8_CHAR"}});
}

std::vector<std::string> character_seeds() {
  return {"Größe ΟΔΟΣ İ ﬁ 😀", "\xE2\x82 \xED\xA0\x80\xF4\x90\0a"s};
}

const bool kStringTargetsRegistered =
    register_fuzz_target({"vocabulary", fuzz_vocabulary, vocabulary_seeds}) &&
    register_fuzz_target({"ragged_boxes", fuzz_ragged_boxes, ragged_box_seeds}) &&
    register_fuzz_target({"characters", fuzz_characters, character_seeds});

}  // namespace
}  // namespace feedline::test
