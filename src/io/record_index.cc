#include "io/record_index.h"

#include "base/fail.h"
#include "base/random.h"
#include "base/wire.h"
#include "io/output_file.h"

namespace feedline {
namespace {

constexpr Format kIndexFormat{"FLIX", "record index", 1};

std::optional<std::vector<RecordPosition>> load_index(const std::string& path, uint64_t stamp) {
  try {
    return decode_index(read_file_value(path).view(), stamp);
  } catch (const Error&) {
    return std::nullopt;  // It is absent, damaged or newer, and can be made again.
  }
}

// Returns whether the file is sound.
bool scan_records(RecordFile& file, std::vector<RecordPosition>& records,
                  const std::function<void()>& poll) {
  constexpr uint64_t kBytesBetweenPolls = uint64_t{1} << 20;
  bool is_sound = true;
  for (uint64_t polled_at = 0;;) {
    const RecordPosition start = file.position();
    if (start.offset - polled_at > kBytesBetweenPolls) {
      poll();
      polled_at = start.offset;
    }
    try {
      const std::optional<Piece> piece = file.next();
      if (!piece) return is_sound;
      if (!piece->is_record) continue;
    } catch (const Error&) {
      if (is_io_failure(std::current_exception())) throw;  // It says nothing of the content.
      is_sound = false;
    }
    records.push_back(start);
  }
}

}  // namespace

std::string encode_index(const std::vector<RecordPosition>& records, uint64_t stamp) {
  Writer out;
  out.word(stamp);
  out.count(records.size());
  for (RecordPosition last; const RecordPosition& record : records) {
    out.count(record.number - last.number);
    out.count(record.offset - last.offset);
    last = record;
  }
  return seal(kIndexFormat, out.take());
}

std::optional<std::vector<RecordPosition>> decode_index(std::string_view sealed, uint64_t stamp) {
  Reader in(unseal(kIndexFormat, sealed));
  if (in.word() != stamp) return std::nullopt;
  std::vector<RecordPosition> records(in.length());
  for (RecordPosition last; RecordPosition & record : records) {
    last = {last.number + in.index(INT64_MAX - last.number), last.offset + in.count()};
    record = last;
  }
  in.expect_end();
  return records;
}

RecordIndex index_records(const std::string& path, const RecordReading& reading,
                          std::string_view format_key, const std::function<void()>& poll) {
  const std::shared_ptr<const File> file = open_file(path);
  RecordIndex index{file->version(), hash_of_ends(*file), {}};
  // Archives and images often give all their files one time, so the ends count too.
  const uint64_t stamp = mix(index.ends, index.version.modified_ns);
  std::string stored;
  if (const std::string folder = user_cache_folder(); !folder.empty()) {
    const uint64_t key = hash_bytes(absolute_path(path), hash_bytes(format_key));
    stored = text("{}/indexes/{:016x}", folder, key);
    if (auto records = load_index(stored, stamp)) {
      index.records = *std::move(records);
      return index;
    }
  }

  RecordFile reader(path, file, reading, size_t{256} << 10);
  if (!reader.is_seekable()) {
    fail(Code::kFailedPrecondition,
         "'{}' is compressed or transcoded, so it can only be read in order; use shuffle, or "
         "store it plain",
         path);
  }
  const bool is_sound = scan_records(reader, index.records, poll);
  if (open_file(path)->version() != index.version) {
    fail(Code::kDataLoss, "'{}' changed while it was indexed", path);
  }
  try {
    // A repaired copy may have the same stamp.
    if (is_sound && !stored.empty()) publish_file(stored, encode_index(index.records, stamp));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it only saves time on the next run.
  }
  return index;
}

}  // namespace feedline
