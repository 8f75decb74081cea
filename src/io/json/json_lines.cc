#include "io/json/json_lines.h"

#include "io/text/lines.h"

namespace feedline {
namespace {

class JsonLinesReader final : public RecordReader {
 public:
  explicit JsonLinesReader(std::unique_ptr<RecordReader> lines) : lines_(std::move(lines)) {}

  int64_t first_number() const override { return lines_->first_number(); }

  std::optional<Piece> next(Input& input) override {
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    std::optional<Piece> piece = lines_->next(input);
    if (!piece) return piece;
    // Files that were joined end to end keep their byte-order marks.
    if (piece->record.starts_with(kMark)) piece->record.remove_prefix(kMark.size());
    piece->is_record = piece->record.find_first_not_of(" \t") != std::string_view::npos;
    return piece;
  }

 private:
  std::unique_ptr<RecordReader> lines_;
};

class JsonLinesFormat final : public TextFormat {
 public:
  std::unique_ptr<RecordReader> open(Input& input) const override {
    return std::make_unique<JsonLinesReader>(lines_->open(input));
  }

 private:
  RecordFormatPtr lines_ = line_format();
};

}  // namespace

RecordFormatPtr json_lines_format() { return std::make_shared<JsonLinesFormat>(); }

}  // namespace feedline
