#include "io/record_file.h"

#include "base/fail.h"
#include "io/compression.h"

namespace feedline {

RecordFile::RecordFile(std::string path, std::shared_ptr<const File> file,
                       const RecordReading& reading, size_t block_size)
    : path_(std::move(path)), format_(reading.format), input_(std::move(file), block_size) {
  try {
    inflate_if_compressed(reading);
    reader_ = format_->open(input_);
  } catch (Error& error) {
    error.prefix(text("'{}'", path_));
    throw;
  }
  number_ = reader_->first_number();
}

void RecordFile::inflate_if_compressed(const RecordReading& reading) {
  // Fixed, so that the verdict does not depend on the block size.
  constexpr size_t kHeadBytes = size_t{4} << 10;
  const std::string_view head = input_.peek(kHeadBytes).substr(0, kHeadBytes);
  if (head.empty() || format_->recognises(head)) return;
  const Compression claimed = claimed_compression(head);
  if (claimed == Compression::kNone) {
    if (reading.expects_compression) fail(Code::kDataLoss, "it has no gzip or zlib header");
    return;
  }
  if (claimed == Compression::kGzip || reading.expects_compression ||
      inflates(head, claimed, head.size() < kHeadBytes)) {
    input_.decode([claimed](StreamPtr stored) { return inflate(std::move(stored), claimed); });
  }
}

void RecordFile::move_to(RecordPosition position) {
  try {
    input_.skip_to(position.offset);
    if (input_.offset() != position.offset) fail(Code::kDataLoss, "the file ends before it");
  } catch (Error& error) {
    is_broken_ = true;
    error.prefix(place(position));
    throw;
  }
  number_ = position.number;
  is_broken_ = false;
}

std::optional<Piece> RecordFile::next() {
  if (is_broken_) return std::nullopt;
  const RecordPosition start = position();
  try {
    const std::optional<Piece> piece = reader_->next(input_);
    if (piece) number_ += piece->count;
    return piece;
  } catch (Error& error) {
    is_broken_ = input_.offset() == start.offset;
    ++number_;
    error.prefix(place(start));
    throw;
  }
}

std::string RecordFile::place(RecordPosition position) const {
  return text("'{}', {} {} at offset {}", path_, format_->unit(), position.number, position.offset);
}

}  // namespace feedline
