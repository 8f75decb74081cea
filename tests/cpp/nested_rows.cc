#include <algorithm>
#include <map>

#include "api/access.h"
#include "api/consume.h"
#include "conformance.h"
#include "property.h"
#include "stages/closure.h"
#include "stages/stacked.h"

namespace feedline::test {
namespace {

using WindowReader = std::function<Dataset(const Dataset&)>;

const StagePtr& plan_of(const Dataset& dataset) { return DatasetAccess::stage_of(dataset); }

Dataset window_in(const Exprs& stacked, const stages::RowBounds& bounds) {
  return DatasetAccess::wrap(stages::unstacked(ExprAccess::values_of(stacked), {kInt}, bounds));
}

Dataset flat_map_windows(const Dataset& windows, stages::RowBounds bounds,
                         const WindowReader& reader) {
  return windows.flat_map([&](const Exprs& x) { return reader(window_in(x, bounds)); });
}

// What Python does when a map returns a dataset, and a flat_map reads it.
Dataset through_an_element(const Dataset& in, const Dataset::TracedDataset& make) {
  StagePtr closure;
  const Dataset datasets = in.map([&](const Exprs& x) {
    stages::CapturedDataset captured = stages::capture(plan_of(make(x)));
    closure = captured.closure;
    return ExprAccess::wrap(captured.components);
  });
  return datasets.flat_map([&](const Exprs& components) {
    return DatasetAccess::wrap(stages::instantiate(closure, ExprAccess::values_of(components)));
  });
}

Exprs sum_of(const Dataset& numbers) {
  const OpenTrace step(Trace::begin("", {kInt, kInt}));
  const TracedFunction add = step.finish({step.arguments()[0] + step.arguments()[1]});
  const Value zero(Tensor::scalar<int64_t>(0));
  return ExprAccess::wrap(apply_reduce(plan_of(numbers), {&zero, 1}, add));
}

Dataset with_work_owed(const Dataset& numbers) {
  return numbers.map([](const Exprs& x) { return Exprs{x[0] + 0}; });
}

Dataset grouped_in_pairs(const Dataset& in, const WindowReader& reader) {
  return in.group_by_window([](const Exprs& x) { return x[0] % 3; },
                            [&](const Expr&, const Dataset& group) { return reader(group); }, 2);
}

Dataset one_of_two(const Exprs& x) {
  const stages::Count index(ExprAccess::value_of(x[0] % 2), "index");
  return DatasetAccess::wrap(
      stages::select({plan_of(Dataset::range(2)), plan_of(Dataset::from_tensors(x))}, index));
}

std::vector<Row> nested_rows() {
  const TensorSpec vector{DType::kInt64, Shape::unknown(1)};
  const TensorSpec triple{DType::kInt64, {3}};
  // clang-format off
  return {
    {"window", [](const Dataset& in) { return in.window(3); },
     "[0,1,2] [3,4,5] [6,7]", "[0,1,2] ! [6,7]", 3, Row::kIndexable, {vector}},
    {"window_that_skips", [](const Dataset& in) { return in.window(2, 4, 2); },
     "[0,2] [4,6]", "[0,2] [4,6]", 2, Row::kIndexable, {vector}, "[0,2] ! [4,6]"},
    {"window_that_drops", [](const Dataset& in) { return in.take(5).window(3, 3, 1, true); },
     "[0,1,2]", "[0,1,2]", 1, Row::kIndexable, {triple}, "[0,1,2] !"},
    {"window_of_shared_recipes", [](const Dataset&) { return Dataset::range(7).window(3, 1, 2); },
     "[0,2,4] [1,3,5] [2,4,6] [3,5] [4,6] [5] [6]", nullptr, 7, Row::kIndexable, {vector}},
    {"window_of_shared_values", [](const Dataset& in) { return with_work_owed(in).window(3, 1, 1, true); },
     "[0,1,2] [1,2,3] [2,3,4] [3,4,5] [4,5,6] [5,6,7]", "[0,1,2] ! ! ! [4,5,6] [5,6,7]", 6, 0, {triple}},
    {"window_of_a_stream", [](const Dataset& in) { return streamed(in).window(4, 2); },
     "[0,1,2,3] [2,3,4,5] [4,5,6,7] [6,7]", "! ! [4,5,6,7] [6,7]", kUnknownCardinality, 0, {vector}},
    {"window_batched_again",
     [](const Dataset& in) { return flat_map_windows(in.window(3, 2, 1, true), {3, 3}, [](const Dataset& w) { return w.batch(3); }).shuffle(1); },
     "[0,1,2] [2,3,4] [4,5,6]", "[0,1,2] ! [4,5,6]", kUnknownCardinality, 0, {vector}},
    {"window_read_by_rows",
     [](const Dataset& in) { return flat_map_windows(in.window(3), {1, 3}, [](const Dataset& w) { return w.repeat(2).batch(4); }); },
     "[0,1,2,0] [1,2] [3,4,5,3] [4,5] [6,7,6,7]", "[0,1,2,0] [1,2] ! [6,7,6,7]", kUnknownCardinality, 0, {vector}},
    {"window_reduced",
     [](const Dataset& in) { return in.window(3).map([](const Exprs& x) { return sum_of(streamed(window_in(x, {1, 3})).shuffle(3)); }); },
     "3 12 13", "3 ! 13", 3, Row::kIndexable},
    {"group_by_window", [](const Dataset& in) { return grouped_in_pairs(in, [](const Dataset& g) { return g.batch(2); }); },
     "[0,3] [1,4] [2,5] [6] [7]", "! [1,4] [2,5] [0,6] [7]", kUnknownCardinality, 0, {vector}},
    {"group_by_window_read_by_rows", [](const Dataset& in) { return grouped_in_pairs(in, [](const Dataset& g) { return g; }); },
     "0 3 1 4 2 5 6 7", "! 1 4 2 5 0 6 7", kUnknownCardinality},
    {"dataset_as_an_element",
     [](const Dataset& in) { return through_an_element(in.take(5), [](const Exprs& x) { return Dataset::range(x[0], x[0] * 2); }); },
     "1 2 3 3 4 5 4 5 6 7", "1 2 3 ! 4 5 6 7", kUnknownCardinality},
    {"one_of_several_datasets", [](const Dataset& in) { return through_an_element(in.take(6), one_of_two); },
     "0 1 1 0 1 3 0 1 5", "0 1 1 0 1 ! 0 1 5", kUnknownCardinality},
  };
  // clang-format on
}

// The sum of each window. With a `shift` of `size` or less, every error is in one.
Pipeline window_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t size = 1 + builder.below(5);
  const int64_t shift = 1 + builder.below(size);
  List sums;
  for (int64_t first = 0; first < std::ssize(list); first += shift) {
    const List window = slice(list, first, size);
    int64_t sum = 0;
    for (const int64_t value : window) sum += value;
    sums.push_back(std::ranges::count(window, kError) > 0 ? kError : sum % kBound);
  }
  const auto total = [&](const Exprs& x) {
    return Exprs{sum_of(window_in(x, {1, size}))[0] % kBound};
  };
  return {in.window(size, shift).map(total), sums};
}

Pipeline group_by_window_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t keys = 1 + builder.below(4);
  const int64_t size = 1 + builder.below(4);
  std::map<int64_t, List> groups;
  List grouped;
  const auto flush = [&](List& group) {
    grouped.insert(grouped.end(), group.begin(), group.end());
    group.clear();
  };
  for (const int64_t value : list) {
    List& group = groups[value == kError ? kError : value % keys];
    group.push_back(value);
    if (value == kError || std::ssize(group) == size) flush(group);
  }
  for (auto& [key, group] : groups) flush(group);
  return {in.group_by_window([&](const Exprs& x) { return x[0] % keys; },
                             [](const Expr&, const Dataset& group) { return group; }, size),
          grouped};
}

const bool kNestedRowsRegistered = register_rows(nested_rows) &&
                                   register_step("window", window_step) &&
                                   register_step("group_by_window", group_by_window_step);

}  // namespace
}  // namespace feedline::test
