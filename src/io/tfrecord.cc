#include "io/tfrecord.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"

namespace feedline {
namespace {

// A record is: length (8 bytes), its checksum (4), the data, and their checksum (4).
constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr size_t kFramingBytes = kHeaderBytes + kChecksumBytes;

template <class T>
T load_at(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

bool is_followed_by_its_checksum(std::string_view bytes) {
  return masked_crc32c(bytes) == load_at<uint32_t>(bytes, bytes.size());
}

}  // namespace

uint32_t masked_crc32c(std::string_view bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  const uint32_t crc = ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
  return std::rotr(crc, 15) + 0xa282ead8U;
}

TFRecordReader::TFRecordReader(const std::string& path, RecordPosition start, size_t block_size)
    : path_(path), file_(open_file(path)), position_(start), block_size_(block_size) {}

std::string_view TFRecordReader::next() {
  const std::string_view header = bytes_at_position(kHeaderBytes);
  if (!is_followed_by_its_checksum(header.substr(0, kLengthBytes))) {
    if (position_.offset == 0 && (header.starts_with("\x1f\x8b") || header[0] == '\x78')) {
      refuse(Code::kDataLoss, "it is not a plain TFRecord file, and may be compressed");
    }
    refuse(Code::kDataLoss, "the checksum of its length does not match");
  }
  const auto length = load_at<uint64_t>(header, 0);
  if (length > kMaxRecordBytes) {
    refuse(Code::kResourceExhausted,
           text("its {} bytes are past the limit of {}", length, kMaxRecordBytes));
  }
  const uint64_t framed = length + kFramingBytes;
  const std::string_view record = bytes_at_position(framed).substr(kHeaderBytes, length);
  if (!is_followed_by_its_checksum(record)) refuse(Code::kDataLoss, "its checksum does not match");
  unread_.remove_prefix(framed);
  position_.offset += framed;
  ++position_.record;
  return record;
}

bool TFRecordReader::has_buffered_record() const {
  return unread_.size() >= kFramingBytes &&
         load_at<uint64_t>(unread_, 0) <= unread_.size() - kFramingBytes;
}

std::string_view TFRecordReader::bytes_at_position(uint64_t size) {
  if (unread_.size() < size) {
    const uint64_t left = version().size - std::min(version().size, position_.offset);
    if (left < size) refuse(Code::kDataLoss, "the file ends inside it");
    block_ = allocate_buffer(std::clamp<uint64_t>(block_size_, size, left));
    const std::span block(reinterpret_cast<char*>(block_->data), block_->size);
    file_->read(position_.offset, block);
    unread_ = {block.data(), block.size()};
  }
  return unread_;
}

void TFRecordReader::refuse(Code code, std::string_view cause) const {
  fail(code, "'{}', record {} at offset {}: {}", path_, position_.record, position_.offset, cause);
}

}  // namespace feedline
