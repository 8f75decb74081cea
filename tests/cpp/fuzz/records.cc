#include "base/wire.h"
#include "file_bytes.h"
#include "io/fixed_length.h"
#include "io/idx.h"
#include "io/record_file.h"
#include "io/record_index.h"
#include "io/tfrecord.h"
#include "target.h"

namespace feedline::test {
namespace {

std::string read_in_blocks(std::string_view bytes, const RecordFormatPtr& format, size_t block) {
  RecordFile file("fuzzed", std::make_shared<FileInMemory>(bytes), {format}, block);
  std::string all;
  while (const std::optional<Piece> piece = file.next()) all.append(piece->record).append("|");
  return all;
}

void read_records_twice(std::string_view bytes, const RecordFormatPtr& format) {
  if (read_in_blocks(bytes, format, 7) != read_in_blocks(bytes, format, 4096)) {
    throw std::logic_error("the block size changed the records");
  }
}

std::vector<std::string> in_every_compression(const std::string& bytes) {
  const std::string gzip = compressed(bytes, Compression::kGzip);
  return {bytes, gzip, compressed("", Compression::kGzip) + gzip,
          compressed(bytes, Compression::kZlib)};
}

const bool kRecordTargetsRegistered =
    register_fuzz_target(
        {"tfrecord", [](std::string_view bytes) { read_records_twice(bytes, tfrecord_format()); },
         [] {
           std::string bytes;
           for (const size_t size : {3, 0, 200, 1}) append_tfrecord(bytes, std::string(size, 'r'));
           return in_every_compression(bytes);
         }}) &&
    register_fuzz_target(
        {"fixed_length",
         [](std::string_view bytes) { read_records_twice(bytes, fixed_length_format(5, 4, 3)); },
         [] { return in_every_compression("headfirstotherthirdend"); }}) &&
    register_fuzz_target(
        {"idx", [](std::string_view bytes) { read_idx(std::make_shared<FileInMemory>(bytes)); },
         [] {
           const std::string bytes("\0\0\10\2\0\0\0\2\0\0\0\1ab", 14);
           return std::vector{bytes, compressed(bytes, Compression::kGzip)};
         }}) &&
    // Sealing comes after the mutation, or the checksum would refuse every input.
    register_fuzz_target(
        {"record_index",
         [](std::string_view bytes) { decode_index(seal({"FLIX", "", 1}, bytes), 0); },
         [] { return std::vector{std::string(8, '\0') + "\2\1\7\1\22"}; }});

}  // namespace
}  // namespace feedline::test
