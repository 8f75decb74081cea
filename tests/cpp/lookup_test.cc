// Lookup tables as part of a plan.

#include "api/access.h"
#include "plan/plan_wire.h"
#include "support.h"

namespace feedline::test {
namespace {

constexpr int64_t kTableEntries = 1000;

// From the text of each number to its square, but from "3" to `three`.
Expr table_of_squares(int64_t three = 9) {
  std::vector<Bytes> keys;
  std::vector<int64_t> values;
  for (int64_t i = 0; i < kTableEntries; ++i) {
    keys.emplace_back(std::to_string(i));
    values.push_back(i == 3 ? three : i * i);
  }
  return call_op("make_table", {Tensor::of(keys), Tensor::of(values)})[0];
}

Expr looked_up(const Expr& number, const Expr& table) {
  return call_op("lookup", {call_op("as_string", {number})[0], table, -1})[0];
}

StagePtr looking_up_once(const Expr& table) {
  return DatasetAccess::stage_of(
      Dataset::range(6).map([&](const Exprs& x) { return Exprs{looked_up(x[0] - 1, table)}; }));
}

TEST(LookupTable, SurvivesThePlansRoundTrip) {
  const StagePtr plan = looking_up_once(table_of_squares());
  const StagePtr copy = deserialize_plan(serialize_plan(plan));
  EXPECT_EQ(read(DatasetAccess::wrap(copy)), words("-1 0 1 4 9 16"));
  EXPECT_EQ(fingerprint(*copy), fingerprint(*plan));
}

TEST(LookupTable, CountsInTheFingerprintByItsEntries) {
  const uint64_t first = fingerprint(*looking_up_once(table_of_squares()));
  EXPECT_EQ(fingerprint(*looking_up_once(table_of_squares())), first);
  EXPECT_NE(fingerprint(*looking_up_once(table_of_squares(10))), first);
}

TEST(LookupTable, IsStoredOnceForAFunctionAndItsBranches) {
  const Expr table = table_of_squares();
  const Dataset twice = Dataset::range(4).map([&](const Exprs& x) {
    const Expr square = looked_up(x[0], table);
    return cond(square > 1, [&] { return Exprs{looked_up(square, table)}; }, [&] { return x; });
  });
  const SerializedPlan stored = serialize_plan(DatasetAccess::stage_of(twice));
  EXPECT_LT(stored.bytes.size(), serialize_plan(looking_up_once(table)).bytes.size() + 500);
  EXPECT_EQ(read(DatasetAccess::wrap(deserialize_plan(stored))), words("0 1 16 81"));
}

TEST(LookupTable, IsNotAnyString) {
  const Expr text = Tensor::scalar(Bytes(table_of_squares().tensor().data<Bytes>()->view()));
  EXPECT_TRUE(fails([&] { looked_up(1, text); }, Code::kInvalidArgument, {"make_table"}));
}

}  // namespace
}  // namespace feedline::test
