// Record files, whole and damaged.

#include "api/access.h"
#include "base/system.h"
#include "fuzz/file_bytes.h"
#include "io/idx.h"
#include "io/record_index.h"
#include "io/tfrecord.h"
#include "manual_run.h"
#include "stages/source_file.h"

namespace feedline::test {
namespace {

std::string gzip(std::string_view bytes) { return compressed(bytes, Compression::kGzip); }

// Each record takes 18 bytes.
const std::string& three_records() {
  static const std::string bytes = tfrecord_bytes({"r0", "r1", "r2"});
  return bytes;
}

// Windows dates a file 1601 if it knows no better.
TEST(Files, DatesPastTheRangeOfNanosecondsStillDiffer) {
  constexpr time_t kYear1601 = -11'644'473'600;
  EXPECT_EQ(nanos_of({kYear1601 + 1, 5}) - nanos_of({kYear1601, 0}), 1'000'000'005);
  EXPECT_EQ(nanos_of({-2, 5}), -1'999'999'995);
}

TEST(TFRecord, UsesTheStandardChecksum) {
  EXPECT_EQ(std::rotl(masked_crc32c("123456789") - 0xa282ead8U, 15), 0xe3069283U);
}

TEST(TFRecord, ACutOrAFlippedBitIsOneErrorWithItsPlace) {
  const std::string good = write_file("good", tfrecord_bytes({"next"}));
  for (size_t i = 19; i < 36; ++i) {
    std::string flipped = three_records();
    flipped[i] ^= 1;
    for (const std::string& bytes : {flipped, three_records().substr(0, i)}) {
      const std::string path = write_file("damaged", bytes);
      Iterator iterator = Dataset::tfrecord({path, good}).iterator();
      EXPECT_EQ(joined(read(iterator, 1)), "r0");
      EXPECT_TRUE(
          fails([&] { iterator.next(); }, Code::kDataLoss, {path, "record 1", "offset 18"}));
      // Where only the data are damaged, the length still leads to the next record.
      EXPECT_EQ(joined(read(iterator)), bytes == flipped && i >= 30 ? "r2 next" : "next");
    }
  }
}

TEST(TFRecord, RefusesWhatItCannotRead) {
  const auto reading = [](const std::string& path) {
    return [path] { Dataset::tfrecord({path}).iterator().next(); };
  };
  const std::string length("\0\0\0\0\0\1\0\0", 8);
  const std::string huge = write_file("huge", tfrecord_bytes({length}).substr(12));
  EXPECT_TRUE(fails(reading(huge), Code::kResourceExhausted, {huge, "1099511627776"}));
  EXPECT_TRUE(fails(reading(huge + ".absent"), Code::kNotFound, {"tfrecord#1", ".absent"}));
}

TEST(TFRecord, ReadsAndResumesAcrossBlocks) {
  Texts records = {""};
  for (int i = 1; i < 12; ++i) records.emplace_back(i == 6 ? 700'000 : 70'001, char('a' + i));
  const std::string plain = tfrecord_bytes(records);
  const Dataset dataset =
      Dataset::tfrecord({write_file("blocks", plain), write_file("blocks.gz", gzip(plain))});
  records.reserve(2 * records.size());
  std::copy_n(records.begin(), records.size(), std::back_inserter(records));
  ManualRun run(DatasetAccess::stage_of(dataset));
  for (size_t position = 0; position <= records.size(); ++position, run.pull(1)) {
    Iterator resumed = dataset.iterator();
    resumed.restore(run.save());
    EXPECT_TRUE(read(resumed) == from(records, position)) << "from " << position;
  }
}

TEST(TFRecord, AFileThatChangedSinceTheSaveIsAnError) {
  const Dataset dataset = Dataset::tfrecord({write_file("changing", three_records())});
  ManualRun run(DatasetAccess::stage_of(dataset));
  run.pull(1);
  write_file("changing", three_records().substr(0, 18));
  Iterator resumed = dataset.iterator();
  resumed.restore(run.save());
  EXPECT_TRUE(fails([&] { resumed.next(); }, Code::kDataLoss, {"changing", "changed"}));
}

// Under distribute, ignore_errors drops damage but not a change, which one replica alone may meet.
TEST(TFRecord, ARestoredRecordThatIsGoneIsAChangeAndNotDamage) {
  const auto file =
      stages::SourceFile::look_at(write_file("shrunk", three_records()), {tfrecord_format()});
  const auto stop = std::make_shared<StopToken>(false);
  EXPECT_EQ(file->fetch({2, 36}, stop).view(), "r2");
  EXPECT_THROW(file->fetch({3, 54}, stop), FileChanged);
}

TEST(TFRecord, ARecordOutlivesItsRun) {
  const Tensor record = first_of(Dataset::tfrecord({write_file("short", three_records())}))[0];
  EXPECT_EQ(show({record}), "r0");
}

TEST(Compression, EveryCutOfAStreamIsAnErrorAfterAPrefix) {
  for (const Compression kind : {Compression::kGzip, Compression::kZlib}) {
    const std::string whole = compressed(three_records(), kind);
    EXPECT_EQ(joined(read(Dataset::tfrecord({write_file("whole", whole)}))), "r0 r1 r2");
    for (size_t size = 1; size < whole.size(); ++size) {
      Texts got = read(Dataset::tfrecord({write_file("cut", whole.substr(0, size))}));
      ASSERT_FALSE(got.empty());
      EXPECT_EQ(got.back(), "!");
      got.pop_back();
      EXPECT_TRUE(std::string("r0 r1 r2").starts_with(joined(got))) << size;
    }
  }
}

TEST(Compression, GzipMembersAreJoined) {
  const std::string joined_members =
      gzip(three_records().substr(0, 20)) + gzip("") + gzip(three_records().substr(20));
  const auto records = [](const std::string& bytes) {
    return joined(read(Dataset::tfrecord({write_file("members", bytes)})));
  };
  EXPECT_EQ(records(joined_members), "r0 r1 r2");
  EXPECT_EQ(records(joined_members + std::string(9, '\0')), "r0 r1 r2");
  EXPECT_EQ(records(joined_members + "other"), "r0 r1 r2 !");
}

TEST(Compression, APlainFileMayStartLikeAStream) {
  for (const size_t length : {0x9c78, 0x88b1f}) {
    const Texts records = {std::string(length, 'a')};
    EXPECT_TRUE(read(Dataset::tfrecord({write_file("alike", tfrecord_bytes(records))})) == records);
  }
}

TEST(RecordIndex, OfVersion1IsLoaded) {
  const auto records = decode_index(read_file(FEEDLINE_FIXTURES "/index-v1.bin"), 42);
  Texts places;
  for (const RecordPosition& each : records.value_or(std::vector<RecordPosition>())) {
    places.push_back(std::to_string(each.number) + "@" + std::to_string(each.offset));
  }
  EXPECT_EQ(joined(places), "1@0 2@18 5@5000000000");
}

TEST(Idx, ReadsPlainAndGzipFilesAndRefusesDamagedOnes) {
  const std::string plain("\0\0\10\2\0\0\0\2\0\0\0\3\1\2\3\4\5\377", 18);
  const auto refuses = [](const std::string& bytes) {
    const std::string path = write_file("damaged.idx", bytes);
    return fails([&] { read_idx(path); }, Code::kDataLoss, {path});
  };
  for (const std::string& bytes : {plain, gzip(plain)}) {
    EXPECT_EQ(show({read_idx(write_file("whole.idx", bytes))}), "[[1,2,3],[4,5,255]]");
    for (size_t i = 0; i < bytes.size(); ++i) EXPECT_TRUE(refuses(bytes.substr(0, i))) << i;
  }
  std::string wrong_checksum = gzip(plain);
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  EXPECT_TRUE(refuses(wrong_checksum));
  EXPECT_TRUE(refuses(plain + "x"));
  EXPECT_TRUE(refuses(gzip(plain + "x")));
  EXPECT_TRUE(refuses("<html></html>"));
  EXPECT_TRUE(refuses(std::string("\0\0\10\1\377\377\377\377", 8)));
}

}  // namespace
}  // namespace feedline::test
