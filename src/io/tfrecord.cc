#include "io/tfrecord.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/limits.h"

namespace feedline {
namespace {

// A record is: length (8 bytes), its checksum (4), the data, and their checksum (4).
constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr size_t kFramingBytes = kHeaderBytes + kChecksumBytes;

template <class T>
T load_framing(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

bool is_followed_by_its_checksum(std::string_view bytes) {
  return masked_crc32c(bytes) == load_framing<uint32_t>(bytes, bytes.size());
}

void append_with_checksum(std::string& out, std::string_view bytes) {
  const uint32_t checksum = masked_crc32c(bytes);
  out.append(bytes).append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

class TFRecordReader final : public RecordReader {
 public:
  std::optional<Piece> next(Input& input) override {
    const uint64_t size = framed_size(input);
    if (size == 0) return std::nullopt;
    const std::string_view framed = input.peek(size);
    if (framed.size() < size) refuse_cut();
    input.skip(size);
    const std::string_view record = framed.substr(kHeaderBytes, size - kFramingBytes);
    if (!is_followed_by_its_checksum(record)) fail(Code::kDataLoss, "its checksum does not match");
    return Piece{record};
  }

 private:
  [[noreturn]] static void refuse_cut() { fail(Code::kDataLoss, "the file ends inside it"); }

  // 0 at the end.
  static uint64_t framed_size(Input& input) {
    const std::string_view header = input.peek(kHeaderBytes);
    if (header.empty()) return 0;
    if (header.size() < kHeaderBytes) refuse_cut();
    if (!is_followed_by_its_checksum(header.substr(0, kLengthBytes))) {
      fail(Code::kDataLoss, "the checksum of its length does not match{}",
           input.offset() == 0 ? ", so this may not be a TFRecord file" : "");
    }
    const auto length = load_framing<uint64_t>(header, 0);
    require_within(Limit::kRecordBytes, length, "it");
    const uint64_t size = length + kFramingBytes;
    if (size > header.size() && size > input.size().value_or(UINT64_MAX) - input.offset()) {
      refuse_cut();
    }
    return size;
  }
};

class TFRecordFormat final : public RecordFormat {
 public:
  std::optional<bool> recognises(std::string_view head) const override {
    return head.size() >= kHeaderBytes && is_followed_by_its_checksum(head.substr(0, kLengthBytes));
  }
  std::unique_ptr<RecordReader> open(Input& /*input*/) const override {
    return std::make_unique<TFRecordReader>();
  }
};

}  // namespace

RecordFormatPtr tfrecord_format() { return std::make_shared<TFRecordFormat>(); }

void append_tfrecord(std::string& out, std::string_view record) {
  const uint64_t length = record.size();
  append_with_checksum(out, {reinterpret_cast<const char*>(&length), sizeof length});
  append_with_checksum(out, record);
}

uint32_t masked_crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  while (!bytes.empty()) {
    const auto size = static_cast<int>(std::min<size_t>(bytes.size(), INT32_MAX));
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), size, crc);
    bytes.remove_prefix(size);
  }
  return std::rotr(~crc, 15) + 0xa282ead8U;
}

}  // namespace feedline
