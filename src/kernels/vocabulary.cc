#include "kernels/vocabulary.h"

#include "base/fail.h"
#include "base/utf8.h"
#include "io/record_file.h"
#include "io/text/lines.h"
#include "kernels/strings/split.h"
#include "kernels/strings/to_number.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

// Lines, but a file with the line ends of the old Mac OS does not pass for one long word.
class VocabularyFormat final : public TextFormat {
 public:
  std::unique_ptr<RecordReader> open(Input& input) const override {
    constexpr size_t kSeenBytes = 4096;
    std::unique_ptr<RecordReader> reader = lines_->open(input);
    const std::string_view head = input.peek(kSeenBytes).substr(0, kSeenBytes);
    if (without_white_ends(head.substr(0, head.find('\n'))).find('\r') != std::string_view::npos) {
      invalid("its lines end with a carriage return alone; save it with LF or CRLF line ends");
    }
    return reader;
  }

 private:
  RecordFormatPtr lines_ = line_format();
};

class VocabularyCells {
 public:
  VocabularyCells(const VocabularyColumn& column, const VocabularyLayout& layout)
      : column_(column), layout_(layout) {}

  void add(std::string_view line) {
    if (column_.index == VocabularyColumn::kLineNumber) {
      const int64_t number = layout_.first_number + cells_.count();
      cells_.add({reinterpret_cast<const char*>(&number), sizeof number});
    } else if (column_.dtype == DType::kString) {
      cells_.add(cell_of(line));
    } else {
      std::array<std::byte, sizeof(int64_t)> number{};
      parse_number_as(column_.dtype, cell_of(line), number.data());
      cells_.add({reinterpret_cast<const char*>(number.data()), size_of(column_.dtype)});
    }
  }

  Tensor take() {
    const Shape shape{cells_.count()};
    Slot out;
    if (column_.dtype == DType::kString) {
      cells_.write(shape, out);
    } else {
      std::ranges::copy(cells_.text(), out.allocate(column_.dtype, shape).mutable_data<char>());
    }
    return out.take();
  }

 private:
  std::string_view cell_of(std::string_view line) {
    if (column_.index == VocabularyColumn::kWholeLine) return line;
    fields_.clear();
    split_text(line, layout_.delimiter, -1, fields_);
    if (column_.index >= std::ssize(fields_)) {
      invalid("{} has no field {} when it is split at the delimiter {}", excerpt(line),
              column_.index, excerpt(layout_.delimiter));
    }
    return fields_[column_.index];
  }

  const VocabularyColumn& column_;
  const VocabularyLayout& layout_;
  std::vector<std::string_view> fields_;
  StringWriter cells_;  // A number is held as its bytes.
};

void validate_vocabulary_column(const VocabularyColumn& column, std::string_view name) {
  if (column.index < VocabularyColumn::kWholeLine) {
    invalid("{}_index must be a field, WHOLE_LINE or LINE_NUMBER, got {}", name, column.index);
  }
  if (column.index == VocabularyColumn::kLineNumber && column.dtype != DType::kInt64) {
    fail(Code::kWrongType, "{}_dtype must be int64 for LINE_NUMBER, got {}", name, column.dtype);
  }
  if (column.dtype != DType::kString) require_parsable(column.dtype);
}

}  // namespace

void VocabularyLayout::validate() const {
  constexpr int64_t kLargestFirstNumber = INT64_MAX / 2;
  validate_vocabulary_column(key, "key");
  validate_vocabulary_column(value, "value");
  if (delimiter.size() != 1) invalid("delimiter must be one byte, got {}", excerpt(delimiter));
  if (size && *size <= 0) invalid("vocab_size must be positive, got {}", *size);
  if (first_number != 0 && key.index != VocabularyColumn::kLineNumber &&
      value.index != VocabularyColumn::kLineNumber) {
    invalid("value_index_offset needs an index that is LINE_NUMBER");
  }
  if (first_number > kLargestFirstNumber) invalid("value_index_offset is too large");
}

Element read_vocabulary(const std::string& path, const std::shared_ptr<const File>& file,
                        const VocabularyLayout& layout) {
  constexpr size_t kVocabularyBlock = size_t{64} << 10;
  layout.validate();
  RecordFile lines(path, file, {std::make_shared<VocabularyFormat>()}, kVocabularyBlock);
  VocabularyCells keys(layout.key, layout);
  VocabularyCells values(layout.value, layout);
  int64_t count = 0;
  for (bool after_empty = false; count != layout.size;) {
    const std::optional<Piece> line = lines.next();
    if (!line) break;
    if (line->record.empty()) {
      after_empty = true;
      continue;
    }
    try {
      if (after_empty) invalid("it is empty; remove it, or give it a word such as [PAD]");
      keys.add(line->record);
      values.add(line->record);
    } catch (Error& error) {
      error.prefix(text("'{}', line {}", path, count + 1));
      throw;
    }
    ++count;
  }
  if (count == 0) invalid("'{}' has no entries", path);
  if (layout.size && count < *layout.size) {
    invalid("vocab_size is {}, but '{}' has {} lines", *layout.size, path, count);
  }
  return {keys.take(), values.take()};
}

}  // namespace feedline
