#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "feedline/error.h"
#include "io/file.h"

namespace feedline {

inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

struct RecordPosition {
  int64_t record = 0;
  uint64_t offset = 0;
};

// Reads the records of a plain TFRecord file in order, and verifies both checksums of each.
class TFRecordReader {
 public:
  // Reads `block_size` bytes at a time, or one whole record if that is more.
  TFRecordReader(const std::string& path, RecordPosition start, size_t block_size);

  FileVersion version() const { return file_->version(); }

  // Of the record that next() returns next.
  RecordPosition position() const { return position_; }
  bool at_end() const { return position_.offset == version().size; }

  // The next record, valid until the next call. Errors give path, record and offset.
  std::string_view next();

  // Whether next() can do without reading the file.
  bool has_buffered_record() const;

 private:
  std::string_view bytes_at_position(uint64_t size);
  [[noreturn]] void refuse(Code code, std::string_view cause) const;

  std::string path_;
  std::unique_ptr<File> file_;
  RecordPosition position_;
  size_t block_size_;
  Ref<Buffer> block_;
  std::string_view unread_;
};

// The checksum as the format stores it.
uint32_t masked_crc32c(std::string_view bytes);

}  // namespace feedline
