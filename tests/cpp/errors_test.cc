// Bad arguments and states.

#include "api/access.h"
#include "plan/error_wire.h"
#include "plan/plan_wire.h"
#include "support.h"

namespace feedline::test {
namespace {

constexpr Code kInvalid = Code::kInvalidArgument;

TEST(Arguments, ErrorsNameTheStageAndTheValue) {
  const Dataset numbers = Dataset::range(10);
  const auto inner = [](const Exprs& x) { return Dataset::range(x[0]); };
  EXPECT_TRUE(fails([&] { numbers.batch(-3); }, kInvalid, {"batch: ", "batch_size", "-3"}));
  EXPECT_TRUE(fails([&] { numbers.shuffle(0); }, kInvalid, {"shuffle: ", "buffer_size", "got 0"}));
  EXPECT_TRUE(fails([&] { numbers.shard(0, 0); }, kInvalid, {"shard: ", "num_shards", "got 0"}));
  EXPECT_TRUE(fails([&] { numbers.shard(3, 4); }, kInvalid, {"shard: ", "index", "got 4"}));
  EXPECT_TRUE(fails([&] { numbers.prefetch(-7); }, kInvalid, {"prefetch: ", "-7"}));
  EXPECT_TRUE(fails([&] { numbers.interleave(inner, -4); }, kInvalid, {"interleave: ", "-4"}));
  EXPECT_TRUE(fails([&] { numbers.interleave(inner, 2, 0); }, kInvalid, {"block_length", "got 0"}));
  EXPECT_TRUE(fails([&] { numbers.unbatch(); }, kInvalid, {"unbatch: ", "scalar"}));
  EXPECT_TRUE(fails([&] { numbers.take(1.5); }, Code::kWrongType, {"take: ", "float32"}));
  EXPECT_TRUE(fails([&] { numbers.iterator(-1); }, kInvalid, {"epoch", "-1"}));
  EXPECT_TRUE(fails([] { Dataset::range(0, 5, 0); }, kInvalid, {"range: ", "step", "0"}));
  EXPECT_TRUE(fails([] { Dataset::zip({}); }, kInvalid, {"zip: "}));
  EXPECT_TRUE(fails([&] { Dataset::tfrecord(numbers); }, Code::kWrongType, {"tfrecord", "int64"}));
  EXPECT_TRUE(fails([] { Dataset::from_tensor_slices({ints({1, 2}), ints({1, 2, 3})}); }, kInvalid,
                    {"from_tensor_slices: ", "2", "3"}));
  EXPECT_TRUE(fails([&] { numbers.concatenate(Dataset::from_tensors({1.5})); }, Code::kWrongType,
                    {"concatenate: ", "int64", "float32"}));
  EXPECT_TRUE(fails([&] { numbers.filter([](const Exprs& x) { return x[0]; }); }, Code::kWrongType,
                    {"filter: ", "int64"}));
  EXPECT_TRUE(fails([&] { streamed(numbers).batch(2).global_shuffle(); }, kInvalid,
                    {"global_shuffle: ", "filter"}));
  EXPECT_TRUE(fails([&] { numbers.repeat().global_shuffle(); }, kInvalid, {"endless"}));
}

TEST(Errors, HoldNothingThatATerminalWouldActOn) {
  const std::string name = "\x1b[2J\r\x7f\xc2\x9b\xff, but \xc3\xa9";
  const std::string shown = R"(\x1b[2J\x0d\x7f\xc2\x9b\xff, but )"
                            "\xc3\xa9";
  Error error(kInvalid, name + "\n\tmore");
  error.prefix(name);
  error.locate("stage", name);
  const std::string whole = "stage: " + shown + ": " + shown + "\n\tmore (at " + shown + ")";
  EXPECT_EQ(error.what(), whole);
  EXPECT_EQ(Error(kInvalid, whole).what(), whole);
  EXPECT_TRUE(
      fails([&] { Dataset::tfrecord(Texts{name}).iterator().next(); }, Code::kNotFound, {shown}));
}

TEST(Arguments, OptionsAreCheckedBeforeAnythingRuns) {
  const auto with = [](const Options& options) {
    return [options] { generate(3).with_options(options).iterator(); };
  };
  EXPECT_TRUE(fails(with({.threads = -2}), kInvalid, {"threads", "-2"}));
  EXPECT_TRUE(fails(with({.ram_budget = -5}), kInvalid, {"ram_budget", "-5"}));
  EXPECT_TRUE(fails(with({.stall_timeout = -1}), kInvalid, {"stall_timeout", "-1"}));
  EXPECT_TRUE(
      fails(with({.require_native = true}), Code::kFailedPrecondition, {"from_generator#0"}));
}

TEST(Arguments, ABadOneFromAnOuterElementTakesOnePosition) {
  const Dataset dataset = Dataset::range(-1, 2).flat_map(
      [](const Exprs& x) { return Dataset::range(0, x[0] * 2, x[0]); });
  EXPECT_EQ(joined(read(dataset)), "0 -1 ! 0 1");
  EXPECT_TRUE(fails([&] { dataset.skip(2).iterator().next(); }, kInvalid, {"range#", "step"}));
}

// Such an error may stand for any number of lost elements.
TEST(Faults, OfASourceAreNeverDroppedForTheirPosition) {
  const Dataset broken = generate(9, [](int64_t i) {
                           if (i == 5) throw Error(Code::kUnavailable, "gone");
                         }).take(6);
  const Dataset mapped = broken.map([](const Exprs& x) { return x; });
  for (const Dataset& source : {broken, mapped, broken.cache(), Dataset::zip({broken})}) {
    EXPECT_EQ(joined(read(source.batch(4, true))), "[0,1,2,3] !");
    EXPECT_EQ(joined(read(source.skip(7))), "!");
    EXPECT_EQ(joined(read(source.shard(2, 0))), "0 2 4 !");
  }
  const Dataset missing = Dataset::tfrecord({"/no/such/file", "/nor/this"});
  EXPECT_EQ(joined(read(missing.skip(1).take(5))), "! !");
}

TEST(Values, ThatDoNotFitNameTheStageAndTheShapes) {
  const auto ragged = [](const Element& e) {
    return Element{Tensor::of(std::vector<int64_t>(number(e)))};
  };
  const Dataset sizes = Dataset::range(2, 4);
  const Dataset rows = sizes.map(ragged, {{DType::kInt64, Shape::unknown(1)}});
  EXPECT_TRUE(
      fails([&] { rows.batch(2).iterator().next(); }, kInvalid, {"batch#2", "(3,)", "(2,)"}));
  EXPECT_TRUE(
      fails([&] { sizes.map(ragged, {kInt}).iterator().next(); }, kInvalid, {"map#1", "2"}));
}

TEST(Values, AVerdictThatIsNoScalarNamesItsElement) {
  const auto in_a_vector = [](const Element& /*element*/) {
    return Element{Tensor::of(std::vector<bool>{true, true})};
  };
  const Dataset verdicts =
      Dataset::range(5, 6).map(in_a_vector, {{DType::kBool, Shape::unknown()}});
  const auto itself = [](const Exprs& x) { return x[0]; };
  for (const Dataset& dataset : {verdicts.filter(itself), verdicts.take_while(itself)}) {
    EXPECT_TRUE(fails([&] { first_of(dataset); }, kInvalid, {"a scalar", "value 5 of range#0"}));
  }
}

TEST(State, KeepsAnErrorWhoseStageHasAZeroByte) {
  const std::string stage("map#1(a\0b)", 10);
  Error error(Code::kNotFound, "gone");
  error.locate(stage);
  Writer out;
  write_error(std::make_exception_ptr(error), out);
  const std::string bytes = out.take();
  Reader in(bytes);
  EXPECT_EQ(read_error(in).stage(), stage);
}

TEST(State, DamageIsRefusedAndChangesNothing) {
  set_seed(1);
  const Dataset dataset = Dataset::range(6).shuffle(3);
  const Texts all = read(dataset);
  Iterator iterator = dataset.iterator();
  read(iterator, 1);
  const std::string state = iterator.save();
  read(iterator, 1);
  for (size_t i = 0; i < state.size(); ++i) {
    std::string flipped = state;
    flipped[i] ^= 0x10;
    for (const std::string& bad : {flipped, state.substr(0, i)}) {
      ASSERT_TRUE(fails([&] { iterator.restore(bad); }, Code::kDataLoss, {"iterator state"})) << i;
    }
  }
  EXPECT_EQ(read(iterator), from(all, 2));
}

TEST(State, OtherFormatsAndVersionsAreRefused) {
  const Dataset dataset = Dataset::range(6);
  const SerializedPlan plan = serialize_plan(DatasetAccess::stage_of(dataset));
  const std::string future = seal({"FLST", "iterator state", 99}, "");
  EXPECT_TRUE(fails([&] { dataset.iterator().restore(plan.bytes); }, Code::kDataLoss, {"not a"}));
  EXPECT_TRUE(
      fails([&] { dataset.iterator().restore(future); }, Code::kFailedPrecondition, {"99"}));
  EXPECT_TRUE(fails([&] { deserialize_plan({plan.bytes + "x", {}}); }, Code::kDataLoss, {"plan"}));
}

TEST(State, FromAnotherPipelineIsRefusedWithTheDifference) {
  const auto build = [](int64_t last, int64_t factor) {
    return Dataset::from_tensor_slices({ints({1, 2, last})}).map([=](const Exprs& x) {
      return Exprs{x[0] * factor};
    });
  };
  const std::string state = build(3, 2).batch(2).iterator().save();
  const auto into = [&](const Dataset& other) {
    return [&state, other] { other.iterator().restore(state); };
  };
  EXPECT_TRUE(fails(into(build(3, 2).batch(3)), kInvalid, {"#2", "batch(2)", "batch(3)"}));
  EXPECT_TRUE(fails(into(build(3, 2)), kInvalid, {"one more stage", "batch(2)"}));
  EXPECT_TRUE(fails(into(build(3, 2).batch(2).take(1)), kInvalid, {"take(1)"}));
  EXPECT_TRUE(fails(into(build(4, 2).batch(2)), kInvalid, {"#0", "other data"}));
  EXPECT_TRUE(fails(into(build(3, 5).batch(2)), kInvalid, {"#1", "another function"}));
  EXPECT_NO_THROW(into(build(3, 2).prefetch(4).batch(2))());
}

TEST(State, AGeneratorThatNowEndsSoonerIsAnError) {
  Iterator longer = generate(9).iterator();
  read(longer, 6);
  Iterator shorter = generate(3).iterator();
  shorter.restore(longer.save());
  EXPECT_TRUE(fails([&] { shorter.next(); }, Code::kDataLoss, {"from_generator#0", "ends"}));
}

}  // namespace
}  // namespace feedline::test
