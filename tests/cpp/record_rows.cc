// The conformance rows of the stages that read record files.

#include "api/access.h"
#include "conformance.h"
#include "fuzz/file_bytes.h"
#include "stages/records.h"

namespace feedline::test {
namespace {

// Eight files, of which two are empty. The records of the fourth are "d0" and "d1".
Tensor write_parts(bool some_compressed) {
  std::vector<Bytes> names;
  for (const char* records : {"a0 a1", "", "c0", "d0 d1", "e0 e1 e2", "f0", "", "h0"}) {
    const auto kind = static_cast<Compression>(some_compressed ? (names.size() + 1) % 3 : 0);
    const std::string bytes = tfrecord_bytes(words(records));
    names.emplace_back(write_file(text("part{}-{}", names.size(), some_compressed),
                                  kind == Compression::kNone ? bytes : compressed(bytes, kind)));
  }
  return Tensor::of(names);
}

Expr plain_parts() {
  static const Tensor names = write_parts(false);
  return names;
}

Dataset mixed_parts(In in) {
  static const Tensor names = write_parts(true);
  return in.map([](const Exprs& x) { return Exprs{Expr(names)[x[0]]}; });
}

Dataset one_file(const Exprs& path) { return Dataset::tfrecord(Dataset::from_tensors(path)); }

Dataset in_turn(In shards, const stages::ShardOrder& order, std::optional<int64_t> length) {
  return DatasetAccess::wrap(stages::interleaved_records(DatasetAccess::stage_of(shards),
                                                         {"tfrecord", {}}, order, length));
}

Dataset slices_of_parts() {
  return in_turn(Dataset::from_tensor_slices({plain_parts(), ints({1, 0, 0, 0, 0, 1, 0, 0}),
                                              ints({1, 0, 1, 2, 3, 0, 0, 1})}),
                 {3, 2}, 8);
}

Dataset padded_file() {
  static const Bytes path(write_file("padded", "HEADa0b1c2d3END"));
  return Dataset::fixed_length_records(Dataset::from_tensors({Tensor::scalar(path)}), 2, 4, 3);
}

// Its second record is damaged, and its fourth cut short.
Dataset damaged_file() {
  static const std::string path = [] {
    std::string bytes = tfrecord_bytes(words("r0 r1 r2 r3"));
    bytes[31] ^= 1;
    bytes.pop_back();
    return write_file("twice-damaged", bytes);
  }();
  return Dataset::tfrecord({path, path});
}

std::vector<Row> record_rows() {
  constexpr int64_t kNoLength = kUnknownCardinality;
  constexpr const char* kRecords = "a0 a1 c0 d0 d1 e0 e1 e2 f0 h0";
  constexpr const char* kRecordsWithError = "a0 a1 c0 ! e0 e1 e2 f0 h0";
  constexpr const char* kSlices = "a1 c0 d0 d1 e0 e1 e2 h0";
  const ElementSpec spec = {{DType::kString, Shape()}};
  // clang-format off
  return {
    {"tfrecord", [](In in) { return Dataset::tfrecord(mixed_parts(in)); }, kRecords, kRecordsWithError, kNoLength, 0, spec},
    {"tfrecord_shuffled", [](In in) { return Dataset::tfrecord(mixed_parts(in)).shuffle(7); },
     kRecords, kRecordsWithError, kNoLength, Row::kShuffled, spec},
    {"tfrecord_damaged", [](In) { return damaged_file().ignore_errors(); }, "r0 r2 r0 r2", nullptr, kNoLength, 0, spec},
    {"fixed_length", [](In) { return padded_file(); }, "a0 b1 c2 d3", nullptr, kNoLength, 0, spec},
    {"interleave_of_files", [](In in) { return mixed_parts(in).interleave(one_file, 8); },
     "a0 c0 d0 e0 f0 h0 a1 d1 e1 e2", "a0 c0 ! e0 f0 h0 a1 e1 e2", kNoLength, 0, spec},
    {"shards", [](In in) { return in_turn(mixed_parts(in), {8, 1}, {}); },
     "a0 c0 d0 e0 f0 h0 a1 d1 e1 e2", "a0 c0 ! e0 f0 h0 a1 e1 e2", kNoLength, 0, spec},
    {"shards_in_slices", [](In) { return slices_of_parts(); }, kSlices, nullptr, 8, 0, spec},
    {"indexed", [](In) { return Dataset::tfrecord(Dataset::from_tensor_slices({plain_parts()})).indexed(); },
     kRecords, nullptr, 10, Row::kIndexable, spec},
    {"indexed_slices", [](In) { return slices_of_parts().indexed(); }, kSlices, nullptr, 8, Row::kIndexable, spec},
    {"indexed_and_damaged", [](In) { return damaged_file().indexed().ignore_errors(); }, "r0 r2 r0 r2", nullptr, kNoLength, 0, spec},
    {"indexed_through_other_stages", [](In) { return padded_file().skip(1).repeat(2).global_shuffle(); },
     "b1 c2 d3 b1 c2 d3", nullptr, 6, Row::kShuffled | Row::kIndexable, spec},
    {"read_file",
     [](In in) { return in.take(5).map([](const Exprs& x) {
       static const Tensor names = Tensor::of<Bytes>({Bytes(write_file("for-even", "E")), Bytes(write_file("for-odd", "O"))});
       return call_op("read_file", {Expr(names)[x[0] % 2]}); }); },
     "E O E O E", "E O E ! E", 5, Row::kIndexable, spec},
  };
  // clang-format on
}

const bool kRecordRowsRegistered = register_rows(record_rows);

}  // namespace
}  // namespace feedline::test
