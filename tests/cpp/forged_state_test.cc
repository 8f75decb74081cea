// States whose checksum is valid, and whose cursors no run could have saved.

#include "api/access.h"
#include "runtime/state.h"
#include "support.h"

namespace feedline::test {
namespace {

using Forgery = std::function<void(RecipeWriter&)>;

// What `input.shuffle()` gives from a state in which its input has ended, and its buffer has the
// `count` recipes that `forge` writes.
Texts read_forged_buffer(const Dataset& input, const Forgery& forge, size_t count = 1) {
  RecipeWriter out(RecipeWriter::Purpose::kState);
  out.flag(false);
  out.count(0);
  out.count(count);
  forge(out);
  out.flag(true);
  const Dataset dataset = input.shuffle(4, 1);
  const StagePtr plan = DatasetAccess::stage_of(dataset);
  Iterator iterator = dataset.iterator();
  iterator.restore(
      serialize_state(*plan, choose_draws(*plan, {.named = 0}), {0, {0, out.finish()}}));
  return read(iterator);
}

testing::AssertionResult refuses_buffer(const Dataset& input, const Forgery& forge,
                                        const std::string& cause, size_t count = 1) {
  return fails([&] { read_forged_buffer(input, forge, count); }, Code::kDataLoss,
               {"damaged", cause});
}

// A recipe starts with 1 more than its stage's number, and a held element with 0.
Forgery forged_counts(const std::vector<uint64_t>& counts) {
  return [counts](RecipeWriter& out) {
    for (const uint64_t count : counts) out.count(count);
  };
}

// `prefix`, and then a held payload that is not shared.
Forgery forged_values(const Element& values, const std::vector<uint64_t>& prefix = {0}) {
  return [=](RecipeWriter& out) {
    forged_counts(prefix)(out);
    forged_counts({0, 1})(out);
    out.values(values);
  };
}

TEST(ForgedState, ARecipeMustBeOfAStageThatReachesItsPlace) {
  const Dataset numbers = Dataset::range(9);
  EXPECT_EQ(read_forged_buffer(numbers.batch(2), forged_counts({2, 2, 1, 5, 1, 6})),
            words("[5,6]"));
  EXPECT_TRUE(refuses_buffer(numbers.batch(2), forged_counts({1, 5}), "range#0"));
  EXPECT_TRUE(refuses_buffer(numbers.batch(2), forged_counts({0, 0, 0, 1, 5}), "range#0"));
  EXPECT_TRUE(refuses_buffer(numbers.batch(2), forged_counts({2, 1, 2, 1, 1, 5}), "batch#1"));

  const Dataset pairs = Dataset::zip({numbers, numbers});
  EXPECT_EQ(read_forged_buffer(pairs, forged_counts({3, 2, 1, 5, 2, 6})), words("5:6"));
  EXPECT_TRUE(refuses_buffer(pairs, forged_counts({3, 2, 2, 5, 1, 6}), "range#1"));
}

TEST(ForgedState, AProbeIsNoElement) {
  const Dataset kept = Dataset::range(9).filter([](const Exprs& x) { return x[0] < 7; });
  EXPECT_EQ(read_forged_buffer(kept, forged_counts({1, 5})), words("5"));
  EXPECT_TRUE(refuses_buffer(kept, forged_counts({2, 0, 1, 5}), "filter"));
}

TEST(ForgedState, ValuesMustMatchTheSpec) {
  const Dataset numbers = Dataset::range(9);
  const Tensor five = Tensor::scalar<int64_t>(5);
  EXPECT_EQ(read_forged_buffer(numbers, forged_values({five})), words("5"));
  const std::vector<Element> others = {
      {}, {five, five}, {Tensor::scalar<int32_t>(5)}, {Tensor::of(std::vector<int64_t>{5})}};
  for (const Element& values : others) {
    EXPECT_TRUE(refuses_buffer(numbers, forged_values(values), "int64[]"));
  }
  EXPECT_TRUE(refuses_buffer(numbers.batch(2).unbatch(), forged_values({five}, {3, 0}), "batch#1"));
}

TEST(ForgedState, AnyByteOfABoolIsFalseOrTrue) {
  Writer out;
  out.tensor(Tensor::of<bool>({false, true}));
  std::string bytes = out.take();
  bytes.back() = '\x7f';
  Reader in(bytes);
  EXPECT_EQ(in.tensor(), Tensor::of<bool>({false, true}));
}

TEST(ForgedState, ASharedElementIsCheckedAtEachUse) {
  const Dataset numbers = Dataset::range(9);
  // The second part refers to the held element that is the first.
  EXPECT_TRUE(refuses_buffer(Dataset::zip({numbers, numbers.batch(2)}),
                             forged_counts({4, 2, 0, 1, 0, 1, 5, 0, 1}), "batch#2"));
}

TEST(ForgedState, ASharedBlockBelongsToOneStage) {
  const Dataset windows = Dataset::range(9).window(1);
  EXPECT_TRUE(refuses_buffer(Dataset::zip({windows, windows}),
                             forged_counts({5, 2, 2, 0, 1, 1, 1, 5, 0, 0, 4, 0, 1}), "reference"));
}

TEST(ForgedState, RowsMustBeAsManyAsTheSpecSays) {
  const Dataset numbers = Dataset::range(9);
  EXPECT_TRUE(refuses_buffer(numbers.batch(2, true), forged_counts({2, 1, 1, 5}), "1 rows, not 2"));
  EXPECT_TRUE(refuses_buffer(numbers.window(2, 1, 1, true), forged_counts({2, 0, 0, 1, 1, 5, 1, 0}),
                             "1 rows, not 2"));
}

TEST(ForgedState, SharingDoesNotHideDepth) {
  constexpr uint64_t kLength = 2000;
  // Each held element is the origin of the next.
  const auto chain = [](RecipeWriter& out) {
    forged_counts({0, 1, 0, 1, 5})(out);
    for (uint64_t number = 2; number <= kLength; ++number) {
      forged_counts({0, number, 0, 0, number - 1})(out);
    }
  };
  EXPECT_TRUE(refuses_buffer(Dataset::range(9), chain, "too deep", kLength));
}

}  // namespace
}  // namespace feedline::test
