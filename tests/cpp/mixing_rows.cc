
#include "api/access.h"
#include "conformance.h"
#include "property.h"
#include "stages/bisect.h"
#include "stages/lengths.h"
#include "stages/mixing.h"

namespace feedline::test {
namespace {

Dataset listing(const std::vector<int64_t>& values) {
  return Dataset::from_tensor_slices({ints(values)});
}

Dataset sampled_by(const std::vector<int64_t>& weights, const Dataset& first,
                   const Dataset& second) {
  const Dataset each = Dataset::from_tensors({ints(weights)}).repeat();
  return DatasetAccess::wrap(stages::sample_from_datasets(
      {DatasetAccess::stage_of(first), DatasetAccess::stage_of(second)},
      DatasetAccess::stage_of(each), {}));
}

// The class of a number is its remainder by 3. Only the number is kept.
Dataset resampled(const Dataset& in, const std::vector<double>& target,
                  const std::vector<double>& initial, std::optional<int64_t> seed = {}) {
  const Dataset labelled = in.map([](const Exprs& x) { return Exprs{x[0] % 3, x[0]}; });
  return DatasetAccess::wrap(
             stages::rejection_resample(DatasetAccess::stage_of(labelled), target, initial, seed))
      .map([](const Exprs& x) { return Exprs{x[1]}; });
}

Dataset split_and_rejoined(const Dataset& in) {
  const std::vector<Dataset> parts = in.split({0.25, 0.5, 0.25}, 2);
  return parts[2].concatenate(parts[0]).concatenate(parts[1]);
}

class Doubling final : public Callback {
 public:
  std::string describe() const override { return "a doubling"; }
  Element call(const Element& arguments) const override {
    return element_of(2 * number(arguments));
  }
};

Dataset doubled_positions(std::optional<int64_t> parallel_calls) {
  return DatasetAccess::wrap(stages::from_indexable(std::make_shared<Doubling>(), {kInt}, 4,
                                                    parallel_calls,
                                                    std::make_shared<stages::CallLock>()));
}

Exprs scaled_to_one(const Exprs& x) { return {cast(x[0], DType::kFloat32) / 0x1p32}; }

std::vector<Row> mixing_rows() {
  const TensorSpec real{DType::kFloat32, Shape()};
  // clang-format off
  return {
    {"random", [](const Dataset& /*in*/) { return Dataset::random().take(3).map(scaled_to_one); },
     "? ? ?", nullptr, 3, Row::kIndexable, {real}},
    {"sample_from_datasets",
     [](const Dataset& in) { return Dataset::sample_from_datasets({in, listing({10, 11}), listing({}), listing({12, 13, 14})}, {2, 1, 1, 5}); },
     "0 1 2 3 4 5 6 7 10 11 12 13 14", "0 1 2 ! 4 5 6 7 10 11 12 13 14", kUnknown, Row::kShuffled},
    {"sample_from_datasets_by_far_apart_weights",
     [](const Dataset& in) { return Dataset::sample_from_datasets({listing({10, 11}), in}, {1e-300, 1e300}, {}, false, true); },
     "0 1 2 3 4 5 6 7 10 11", "0 1 2 ! 4 5 6 7 10 11", kUnknown},
    {"sample_from_datasets_until_one_ends",
     [](const Dataset& in) { return Dataset::sample_from_datasets({Dataset::counter(), in}, {1e-30, 1}, 5, true); },
     "0 1 2 3 4 5 6 7", "0 1 2 ! 4 5 6 7", kUnknown},
    {"sample_from_datasets_by_a_dataset", [](const Dataset& in) { return sampled_by({1, 2}, in, listing({10, 11, 12})); },
     "0 1 2 3 4 5 6 7 10 11 12", "0 1 2 ! 4 5 6 7 10 11 12", kUnknown, Row::kShuffled},
    {"choose_from_datasets",
     [](const Dataset& in) { return Dataset::choose_from_datasets({in, generate(2)}, listing({0, 0, 1}).repeat()); },
     "0 1 0 2 3 1 4 5", "0 1 0 2 ! 1 4 5", kUnknown},
    {"choose_from_datasets_past_an_end",
     [](const Dataset& in) { return Dataset::choose_from_datasets({in, listing({10})}, listing({1, 0}).repeat(), false); },
     "10 0 1 2 3 4 5 6 7", "10 0 1 2 ! 4 5 6 7", kUnknown},
    {"choose_from_datasets_by_the_input",
     [](const Dataset& in) {
       const Dataset choices = in.map([](const Exprs& x) { return Exprs{x[0] % 2}; });
       return Dataset::choose_from_datasets({Dataset::counter(10), Dataset::counter(20)}, choices);
     },
     "10 20 11 21 12 22 13 23", "10 20 11 ! 12 21 13 22", kUnknown},
    {"rejection_resample", [](const Dataset& in) { return resampled(in, {0.5, 0, 0.5}, {0.25, 0.5, 0.25}); },
     "0 2 3 5 6", "0 2 ! 5 6", kUnknown},
    {"split", split_and_rejoined, "0 1 2 3 4 5 6 7", "0 1 2 ! 4 5 6 7", 8, Row::kShuffled | Row::kIndexable, {kInt},
     "0 1 2 ! ! ! 4 5 6 7"},
    {"split_of_a_shuffle", [](const Dataset& in) { return split_and_rejoined(in.shuffle(8)); },
     "0 1 2 3 4 5 6 7", "0 1 2 ! 4 5 6 7", 8, Row::kShuffled, {kInt}, "0 1 2 ! ! ! 4 5 6 7"},
    {"assert_cardinality", [](const Dataset& in) { return in.assert_cardinality(8); },
     "0 1 2 3 4 5 6 7", "0 1 2 ! 4 5 6 7", 8, Row::kIndexable},
    {"from_list",
     [](const Dataset& /*in*/) {
       return DatasetAccess::wrap(stages::from_list({{Tensor::of<int64_t>({1})}, {Tensor::of<int64_t>({2, 3})}}));
     },
     "[1] [2,3]", nullptr, 2, Row::kIndexable, {{DType::kInt64, Shape::unknown(1)}}},
    {"from_indexable", [](const Dataset& /*in*/) { return doubled_positions({}); }, "0 2 4 6", nullptr, 4, Row::kIndexable},
    {"from_indexable_in_parallel", [](const Dataset& /*in*/) { return doubled_positions(2); }, "0 2 4 6", nullptr, 4, Row::kIndexable},
  };
  // clang-format on
}

// The items of `list` at these positions.
List at_positions(const List& list, const Dataset& positions) {
  List picked;
  for (const Element& position : positions.iterator(0)) picked.push_back(list.at(number(position)));
  return picked;
}

// A seeded mix moves any elements as it moves their positions.
Pipeline sampling_step(Builder& builder, const Dataset& in, const List& list) {
  const Pipeline other = builder.build(builder.below(3));
  const std::vector<double> weights = {static_cast<double>(1 + builder.below(5)), 2};
  const int64_t seed = builder.below(100);
  const bool stops = builder.below(3) == 0;
  List both = list;
  both.insert(both.end(), other.model.begin(), other.model.end());
  const std::vector positions = {Dataset::range(std::ssize(list)),
                                 Dataset::range(std::ssize(list), std::ssize(both))};
  return {Dataset::sample_from_datasets({in, other.dataset}, weights, seed, stops),
          at_positions(both, Dataset::sample_from_datasets(positions, weights, seed, stops))};
}

Pipeline choosing_step(Builder& builder, const Dataset& in, const List& list) {
  const Pipeline other = builder.build(builder.below(3));
  const bool stops = builder.below(2) == 0;
  List choices(list.size() + other.model.size() + builder.below(20));
  for (int64_t& choice : choices) choice = builder.below(2);
  const std::array sides = {&list, &other.model};
  std::array<size_t, 2> taken{};
  List model;
  for (const int64_t choice : choices) {
    if (taken[choice] < sides[choice]->size()) {
      model.push_back((*sides[choice])[taken[choice]++]);
    } else if (stops) {
      break;
    }
  }
  return {Dataset::choose_from_datasets({in, other.dataset}, listing(choices), stops), model};
}

Pipeline bisecting_step(Builder& builder, const Dataset& input, const List& given) {
  const auto [in, list] = droppable(input, given);
  const stages::Bisection rule{.share = 1 + builder.below(9), .total = 10, .key = given.size()};
  const bool first_side = builder.below(2) == 0;
  const auto side_of = [&](const Dataset& whole) {
    return DatasetAccess::wrap(stages::bisect(DatasetAccess::stage_of(whole), rule, first_side));
  };
  return {side_of(in), at_positions(list, side_of(Dataset::range(std::ssize(list))))};
}

Pipeline resampling_step(Builder& builder, const Dataset& in, const List& list) {
  if (builder.may_draw()) {
    builder.note_draw();
    return {resampled(in, {1, 2, 2}, {}), list};
  }
  return {resampled(in, {1, 0, 1}, {1, 1, 1}),
          expand(list, [](int64_t x) { return x % 3 == 1 ? List{} : List{x}; })};
}

Pipeline counting_step(Builder& builder, const Dataset& in, const List& list) {
  if (builder.has_drawn() || builder.may_fail()) return {in, list};
  return {in.assert_cardinality(std::ssize(list)), list};
}

// Its model is a plain read, so this checks it under the later stages and across restores.
Pipeline random_source(Builder& builder, const List& list) {
  const Dataset numbers =
      Dataset::random(builder.below(100)).take(std::ssize(list)).map([](const Exprs& x) {
        return Exprs{x[0] % kBound};
      });
  List model;
  for (const Element& each : numbers.iterator(0)) model.push_back(number(each));
  return {numbers, model};
}

Pipeline list_source(Builder& /*builder*/, const List& list) {
  if (list.empty()) return {Dataset::range(0), list};
  std::vector<Element> elements;
  for (const int64_t x : list) elements.push_back(element_of(x));
  return {DatasetAccess::wrap(stages::from_list(elements)), list};
}

Pipeline indexable_source(Builder& builder, const List& /*list*/) {
  return {doubled_positions(builder.below(2) == 0 ? std::nullopt : std::optional<int64_t>(2)),
          {0, 2, 4, 6}};
}

const bool kMixingRowsRegistered = register_rows(mixing_rows) &&
                                   register_source("random", random_source) &&
                                   register_source("from_list", list_source) &&
                                   register_source("from_indexable", indexable_source) &&
                                   register_step("sample_from_datasets", sampling_step) &&
                                   register_step("choose_from_datasets", choosing_step) &&
                                   register_step("split", bisecting_step) &&
                                   register_step("rejection_resample", resampling_step) &&
                                   register_step("assert_cardinality", counting_step);

// Saved states depend on these, and so do the parts that users have trained on.
TEST(Golden, MixesAndSplits) {
  set_seed(42);
  const Dataset numbers = Dataset::range(20);
  const std::vector sides = {Dataset::range(6), Dataset::range(10, 16)};
  EXPECT_EQ(joined(read(Dataset::random(1).take(2))), "3167998951 600224963");
  EXPECT_EQ(joined(read(Dataset::sample_from_datasets(sides, {1, 2}))),
            "0 10 1 11 2 3 12 13 14 15 4 5");
  EXPECT_EQ(joined(read(sampled_by({1, 2}, sides[0], sides[1]))), "0 10 11 1 12 13 2 14 15 3 4 5");
  EXPECT_EQ(joined(read(resampled(numbers, {1, 2, 4}, {}, 1))), "0 1 2 3 4 5 7 8 9 11 14 15 17 19");
  EXPECT_EQ(joined(read(numbers.split({0.75, 0.25})[1])), "0 12 13 15 19");
  EXPECT_EQ(joined(read(streamed(numbers).split({0.75, 0.25})[1])), "0 5 9 12 13 17");
  EXPECT_EQ(joined(read(generate(20).split({0.75, 0.25})[1])), "4 9 12 13 15 16");
}

}  // namespace
}  // namespace feedline::test
