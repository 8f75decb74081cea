#include "io/fixed_length.h"

#include "base/fail.h"
#include "base/limits.h"

namespace feedline {
namespace {

class FixedLengthReader final : public RecordReader {
 public:
  FixedLengthReader(size_t record, size_t footer) : record_(record), footer_(footer) {}

  std::optional<Piece> next(Input& input) override {
    const std::string_view rest = input.peek(record_ + footer_);
    if (rest.size() == footer_) return std::nullopt;
    if (rest.size() < record_ + footer_) {
      fail(Code::kDataLoss, "the file has {} bytes left, but a record has {} and the footer {}",
           rest.size(), record_, footer_);
    }
    input.skip(record_);
    return Piece{rest.substr(0, record_)};
  }

 private:
  size_t record_;
  size_t footer_;
};

class FixedLengthFormat final : public RecordFormat {
 public:
  FixedLengthFormat(size_t record, size_t header, size_t footer)
      : record_(record), header_(header), footer_(footer) {}

  std::unique_ptr<RecordReader> open(Input& input) const override {
    input.skip_to(header_);
    if (input.offset() < header_) {
      fail(Code::kDataLoss, "the file ends inside its header of {} bytes", header_);
    }
    return std::make_unique<FixedLengthReader>(record_, footer_);
  }

 private:
  size_t record_;
  size_t header_;
  size_t footer_;
};

}  // namespace

RecordFormatPtr fixed_length_format(int64_t record_bytes, int64_t header_bytes,
                                    int64_t footer_bytes) {
  if (record_bytes < 1) invalid("record_bytes must be at least 1, got {}", record_bytes);
  if (header_bytes < 0) invalid("header_bytes must be at least 0, got {}", header_bytes);
  if (footer_bytes < 0) invalid("footer_bytes must be at least 0, got {}", footer_bytes);
  require_within(Limit::kRecordBytes, record_bytes, "a record");
  require_within(Limit::kRecordBytes, footer_bytes, "the footer");
  return std::make_shared<FixedLengthFormat>(record_bytes, header_bytes, footer_bytes);
}

}  // namespace feedline
