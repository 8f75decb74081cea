// What a seed gives, and the stored formats. Saved states depend on all of it, so a change here
// needs a new version of the state format.

#include <filesystem>
#include <fstream>

#include "api/access.h"
#include "io/file.h"
#include "io/record_index.h"
#include "manual_run.h"
#include "plan/plan_wire.h"

namespace feedline::test {
namespace {

std::string epoch(const Dataset& dataset, int64_t number) {
  Iterator iterator = dataset.iterator(number);
  return joined(read(iterator));
}

std::string next_epoch(const Dataset& dataset) {
  Iterator iterator = dataset.iterator();
  return joined(read(iterator));
}

// Random123's known answer for Philox4x32-10 with a zero counter and key.
TEST(Golden, Philox) {
  std::array<uint64_t, 2> words{};
  RandomStream().fill(words);
  EXPECT_EQ(words[0], 0xe169c58d'6627e8d5U);
  EXPECT_EQ(words[1], 0x9b00dbd8'bc57ac4cU);
}

TEST(Golden, Orders) {
  set_seed(42);
  const Dataset numbers = Dataset::range(10);
  EXPECT_EQ(epoch(numbers.shuffle(4), 0), "1 0 3 4 5 2 8 6 7 9");
  EXPECT_EQ(epoch(numbers.shuffle(4), 1), "3 0 2 5 4 7 9 6 1 8");
  EXPECT_EQ(epoch(numbers.shuffle(10, 5).repeat(2), 0), "3 4 0 8 1 6 7 2 5 9 0 7 2 1 4 8 3 9 5 6");
  EXPECT_EQ(epoch(numbers.shuffle(10, 5, false), 3), "6 4 0 3 8 1 2 9 7 5");
  EXPECT_EQ(epoch(numbers.global_shuffle(), 0), "8 0 9 3 7 1 2 6 4 5");
  EXPECT_EQ(epoch(numbers.global_shuffle(5), 1), "4 0 2 3 6 7 5 9 8 1");
  EXPECT_EQ(epoch(Dataset::range(int64_t{1} << 40).global_shuffle().take(2), 0),
            "1036899868303 986235256987");
}

TEST(Golden, Draws) {
  set_seed(42);
  const auto uniform = [](const Exprs& /*x*/) { return Exprs{random_uniform({2})}; };
  const auto normal = [](const Exprs& /*x*/) { return Exprs{random_normal({2})}; };
  const auto nested = [&](const Exprs& /*x*/) { return Dataset::range(1).map(uniform); };
  EXPECT_EQ(epoch(Dataset::range(2).map(uniform), 0),
            "[0.489944279,0.919764519] [0.830665469,0.292200506]");
  EXPECT_EQ(epoch(Dataset::range(2).map(normal), 1),
            "[0.587104380,-0.520250320] [-0.904779375,0.364623278]");
  EXPECT_EQ(epoch(Dataset::range(2).flat_map(nested), 0),
            "[0.913037181,0.560775280] [0.184417129,0.456582010]");
  EXPECT_EQ(show({random_uniform({2}).tensor()}), "[0.362128437,0.00975346565]");
}

TEST(Epochs, EachIteratorTakesTheNextAndAStateRestoresTheCount) {
  set_seed(42);
  const Dataset shuffled = Dataset::range(20).shuffle(20);
  EXPECT_EQ(next_epoch(shuffled), epoch(shuffled, 0));
  EXPECT_EQ(next_epoch(shuffled.take(20)), epoch(shuffled, 1));
  const std::string state = shuffled.iterator().save();

  set_seed(std::nullopt);
  const Dataset rebuilt = Dataset::range(20).shuffle(20);
  EXPECT_NE(epoch(rebuilt, 0), epoch(shuffled, 0));
  rebuilt.iterator().restore(state);
  EXPECT_EQ(next_epoch(rebuilt), epoch(shuffled, 3));
}

TEST(Epochs, ACacheFreezesTheDrawsAboveIt) {
  set_seed(42);
  const Dataset numbers = Dataset::range(20);
  for (const Dataset& shuffled : {numbers.shuffle(20), numbers.global_shuffle()}) {
    const Dataset cached = shuffled.cache();
    const std::string first = epoch(cached, 5);
    EXPECT_EQ(epoch(cached.repeat(2), 6), joined({first, first}));
    EXPECT_EQ(epoch(shuffled.cache(), 7), first);
  }
}

// The fixtures were saved from this pipeline, so it cannot change. Its path is relative.
Dataset fixture_pipeline() {
  const auto jitter = [](const Exprs& x) { return Exprs{x[0], random_normal({})}; };
  const auto spread = [&](const Exprs& x) {
    const auto offset = [&](const Exprs& i) { return Exprs{x[0] * 100 + i[0]}; };
    return Dataset::range(x[0] % 3 + 2).map(offset).map(jitter);
  };
  const auto negated = [](const Element& element) { return element_of(-number(element)); };
  const Dataset nested = Dataset::from_tensor_slices({ints({3, 1, 4, 15, 9, 2, 6})})
                             .global_shuffle()
                             .interleave(spread, 3, 2)
                             .filter([](const Exprs& x) { return x[0] % 100 != 1; })
                             .repeat();
  const Dataset generated =
      generate(9).batch(2).unbatch().concatenate(failing_at(Dataset::counter(10).shard(2, 1), 19)
                                                     .cache()
                                                     .map(negated, {kInt}, Calls::kInOrder));
  const Dataset records = Dataset::tfrecord({"fixture.tfrecord"}).flat_map([](const Exprs& x) {
    return Dataset::from_tensors(x);
  });
  const Dataset cached = streamed(Dataset::range(5)).cache().repeat();
  return Dataset::zip({nested, generated, records.repeat(9), cached})
      .skip(1)
      .enumerate()
      .shuffle(9)
      .take(24)
      .prefetch(2)
      .batch(2);
}

class Fixtures : public testing::Test {
 protected:
  void SetUp() override {
    const std::filesystem::path records =
        write_file("fixture.tfrecord", tfrecord_bytes(words("r0 r1 r2 r3 r4 r5")));
    std::filesystem::current_path(records.parent_path());
    set_seed(std::nullopt);
  }
  void TearDown() override { std::filesystem::current_path(previous_folder_); }

  static std::string path(const std::string& name) { return FEEDLINE_FIXTURES "/" + name; }

  // The version follows a format's four letters.
  static void write_if_new(const std::string& format, const std::string& bytes,
                           const Texts& gives) {
    const std::string stem = path(format + "-v" + std::to_string(bytes.at(4)));
    if (std::filesystem::exists(stem + ".bin")) return;
    std::ofstream binary(stem + ".bin", std::ios::binary);
    EXPECT_TRUE((binary << bytes).flush()) << "cannot write " << stem;
    if (gives.empty()) return;
    std::ofstream lines(stem + ".txt");
    for (const std::string& element : gives) lines << element << '\n';
    EXPECT_TRUE(lines.flush()) << "cannot write " << stem;
  }

 private:
  std::filesystem::path previous_folder_ = std::filesystem::current_path();
};

TEST_F(Fixtures, StateOfVersion1Continues) {
  const Dataset dataset = fixture_pipeline();
  const std::string state = read_file(path("state-v1.bin"));
  ASSERT_GT(deserialize_state(*DatasetAccess::stage_of(dataset), state).progress.snapshot.position,
            0);
  Iterator iterator = dataset.iterator();
  iterator.restore(state);
  EXPECT_EQ(read(iterator), words(read_file(path("state-v1.txt"))));
}

TEST_F(Fixtures, PlanOfVersion1Runs) {
  SerializedPlan plan = serialize_plan(DatasetAccess::stage_of(fixture_pipeline()));
  plan.bytes = read_file(path("plan-v1.bin"));  // The user code is not part of the bytes.
  EXPECT_EQ(read(DatasetAccess::wrap(deserialize_plan(plan))),
            words(read_file(path("plan-v1.txt"))));
}

// Not a test: see fixtures/README.md.
TEST_F(Fixtures, DISABLED_WriteNewVersions) {
  constexpr size_t kReceived = 2;
  set_seed(42);
  const Dataset dataset = fixture_pipeline();
  const StagePtr& plan = DatasetAccess::stage_of(dataset);
  const Texts all = read(fixture_pipeline());
  write_if_new("plan", serialize_plan(plan).bytes, all);
  write_if_new("index", encode_index({{1, 0}, {2, 18}, {5, 5'000'000'000}}, 42), {});
  ManualRun run(plan);
  run.pull(kReceived);
  run.run_ahead();
  write_if_new("state", run.save(), from(all, kReceived));
}

}  // namespace
}  // namespace feedline::test
