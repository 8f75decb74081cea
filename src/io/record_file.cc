#include "io/record_file.h"

#include "base/fail.h"
#include "io/compression.h"

namespace feedline {

namespace {

void inflate_input(Input& input, Compression compression) {
  input.decode([compression](StreamPtr stored) { return inflate(std::move(stored), compression); });
}

bool inflates_to_its_end(std::shared_ptr<const File> file, Compression compression) {
  Input input(std::move(file), size_t{256} << 10);
  inflate_input(input, compression);
  try {
    input.skip_to(UINT64_MAX);
  } catch (const Error& error) {
    if (error.code() != Code::kDataLoss) throw;
    return false;
  }
  return true;
}

Compression compression_of(Input& input, const std::shared_ptr<const File>& file,
                           const RecordReading& reading) {
  // Fixed, so that the verdict does not depend on the block size.
  constexpr size_t kHeadBytes = size_t{4} << 10;
  const std::string_view head = input.peek(kHeadBytes).substr(0, kHeadBytes);
  const std::optional<bool> is_plain = reading.format->recognises(head);
  if (head.empty() || is_plain.value_or(reading.is_compressed == false)) return Compression::kNone;
  const Compression claimed = claimed_compression(head);
  if (claimed == Compression::kNone && reading.is_compressed == true) {
    fail(Code::kDataLoss, "it has no gzip or zlib header");
  }
  if (claimed == Compression::kNone || is_plain.has_value() || reading.is_compressed)
    return claimed;

  // Plain bytes pass for the start of a zlib stream too easily, so there only its checksum counts.
  const bool is_gzip = claimed == Compression::kGzip;
  const bool starts_well = inflates(head, claimed, !is_gzip && head.size() < kHeadBytes);
  if (!starts_well && !is_gzip) return Compression::kNone;
  if (starts_well && (is_gzip || inflates_to_its_end(file, claimed))) return claimed;
  fail(
      Code::kDataLoss,
      "it starts like a {} stream, but is not a sound one; compression_type=\"\" reads it as plain",
      is_gzip ? "gzip" : "zlib");
}

}  // namespace

RecordFile::RecordFile(std::string path, const std::shared_ptr<const File>& file,
                       const RecordReading& reading, size_t block_size)
    : path_(std::move(path)), format_(reading.format), input_(file, block_size) {
  in_context(text("'{}'", path_), [&] {
    const Compression compression = compression_of(input_, file, reading);
    if (compression != Compression::kNone) inflate_input(input_, compression);
    reader_ = format_->open(input_);
  });
  number_ = reader_->first_number();
}

void RecordFile::move_to(RecordPosition position, size_t extent) {
  try {
    input_.skip_to(position.offset);
    if (input_.offset() != position.offset) fail(Code::kDataLoss, "the file ends before it");
    input_.peek(extent);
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
