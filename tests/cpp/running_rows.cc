#include <set>

#include "api/access.h"
#include "api/lambdas.h"
#include "conformance.h"
#include "property.h"
#include "stages/running.h"

namespace feedline::test {
namespace {

using ScanResult = std::pair<Exprs, Exprs>;

ScanResult running_sum(const Exprs& sum, const Exprs& x) {
  return {{sum[0] + x[0]}, {sum[0] + x[0]}};
}

// Gives the sum of all earlier numbers, from a state that holds them all.
ScanResult growing_history(const Exprs& history, const Exprs& x) {
  const Expr longer = call_op("concat", {history[0], reshape(x[0], {1})}, {{"axis", 0}})[0];
  return {{longer}, {history[0][-1]}};
}

// Both the initial state and the function depend on the outer element.
Dataset scanned_from_outer(const Exprs& outer) {
  return Dataset::range(2).scan({outer[0]}, [&](const Exprs& sum, const Exprs& x) {
    return running_sum(sum, {x[0] + outer[0] * 10});
  });
}

Dataset scanned_by_lambda(const Dataset& in) {
  const auto add = [](const Element& both) {
    const int64_t sum = number({both[0]}) + number({both[1]});
    return Element{Tensor::scalar(sum), Tensor::scalar(sum)};
  };
  return DatasetAccess::wrap(stages::scan(DatasetAccess::stage_of(in), ExprAccess::values_of({0}),
                                          function_calling(add, {kInt, kInt}, {kInt, kInt})));
}

Dataset taken_by_lambda(const Dataset& in) {
  const auto is_small = [](const Element& x) { return Element{Tensor::scalar(number(x) < 5)}; };
  return DatasetAccess::wrap(stages::take_while(
      DatasetAccess::stage_of(in), function_calling(is_small, {kInt}, {{DType::kBool, Shape()}})));
}

std::vector<Row> running_rows() {
  // clang-format off
  return {
    {"scan", [](In in) { return in.scan({0}, running_sum); }, "0 1 3 6 10 15 21 28", "0 1 3 ! 7 12 18 25", 8},
    {"scan_repeated", [](In in) { return in.take(4).scan({10}, running_sum).repeat(2); },
     "10 11 13 16 10 11 13 16", "10 11 13 ! 10 11 13 !", 8},
    {"scan_shuffled", [](In in) { return in.scan({0}, running_sum).shuffle(4); },
     "0 1 3 6 10 15 21 28", "0 1 3 ! 7 12 18 25", 8, Row::kShuffled},
    {"scan_growing", [](In in) { return in.scan({ints({9})}, growing_history); }, "9 0 1 2 3 4 5 6", "9 0 1 ! 2 4 5 6", 8},
    {"scan_random",
     [](In in) { return in.take(4).scan({}, [](X, X x) { return ScanResult{{}, {x[0], random_uniform({})}}; }); },
     "0:? 1:? 2:? 3:?", "0:? 1:? 2:? !", 4, 0, {kInt, {DType::kFloat32, Shape()}}},
    {"scan_lambda", scanned_by_lambda, "0 1 3 6 10 15 21 28", "0 1 3 ! 7 12 18 25", 8},
    {"scan_inner", [](In in) { return in.take(5).flat_map(scanned_from_outer); },
     "0 1 11 22 22 43 33 64 44 85", "0 1 11 22 22 43 ! 44 85", kUnknown},

    {"take_while", [](In in) { return in.take_while([](X x) { return x[0] != 5; }); }, "0 1 2 3 4", "0 1 2 ! 4", kUnknown},
    {"take_while_all", [](In in) { return in.take_while([](X x) { return x[0] < 9; }); },
     "0 1 2 3 4 5 6 7", "0 1 2 ! 4 5 6 7", kUnknown},
    {"take_while_endless", [](In in) { return in.repeat().take_while([](X x) { return x[0] < 2; }).repeat(2); },
     "0 1 0 1", "0 1 0 1", kUnknown},
    {"take_while_lambda", taken_by_lambda, "0 1 2 3 4", "0 1 2 ! 4", kUnknown},
    {"take_while_inner",
     [](In in) { return in.take(5).flat_map([](X n) { return Dataset::counter().take_while([&](X x) { return x[0] < n[0] % 3; }); }); },
     "0 0 1 0", "0 0 1 ! 0", kUnknown},

    {"unique", [](In in) { return in.map([](X x) { return Exprs{x[0] * x[0] % 7}; }).unique(); }, "0 1 4 2", "0 1 4 ! 2", kUnknown},
    {"unique_of_batches", [](In in) { return in.repeat(2).batch(2).unique(); },
     "[0,1] [2,3] [4,5] [6,7]", "[0,1] ! [4,5] [6,7] !", kUnknown, 0, {{DType::kInt64, {Shape::kUnknown}}}},
  };
  // clang-format on
}

Pipeline scan_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t start = builder.below(kBound);
  const auto step = [](const Exprs& sum, const Exprs& x) {
    return ScanResult{{(sum[0] + x[0]) % kBound}, {sum[0]}};
  };
  int64_t sum = start;
  return {in.scan({start}, step),
          expand(list, [&](int64_t x) { return List{std::exchange(sum, (sum + x) % kBound)}; })};
}

Pipeline take_while_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t rest = builder.below(23);
  const auto end = std::ranges::find_if(list, [&](int64_t x) { return x % 23 == rest; });
  return {in.take_while([&](const Exprs& x) { return x[0] % 23 != rest; }), {list.begin(), end}};
}

Pipeline unique_step(Builder& /*builder*/, const Dataset& in, const List& list) {
  std::set<int64_t> seen;
  return {in.unique(),
          expand(list, [&](int64_t x) { return seen.insert(x).second ? List{x} : List(); })};
}

const bool kRunningRowsRegistered =
    register_rows(running_rows) && register_step("scan", scan_step) &&
    register_step("take_while", take_while_step) && register_step("unique", unique_step);

}  // namespace
}  // namespace feedline::test
