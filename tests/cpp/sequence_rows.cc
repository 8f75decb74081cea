#include <algorithm>
#include <stdexcept>

#include "api/access.h"
#include "conformance.h"
#include "property.h"
#include "stages/sequences.h"

namespace feedline::test {
namespace {

using stages::Bucketing;
using stages::Packing;

// `count` copies of a scalar.
Expr copies_of(const Expr& value, const Expr& count) {
  return call_op("fill", {reshape(count, {1}), value})[0];
}

// Each number x becomes x % 4 copies of itself.
Dataset runs_of(const Dataset& numbers) {
  return numbers.map([](const Exprs& x) { return Exprs{copies_of(x[0], x[0] % 4)}; });
}

Expr first_size(const Exprs& x) { return call_op("size", {x[0]})[0]; }
Expr modulo_three(const Exprs& x) { return x[0] % 3; }

Dataset bucketed(const Dataset& in, const Dataset::TracedScalar& length, Bucketing bucketing) {
  const OpenTrace open(Trace::begin("", in.element_spec()));
  return DatasetAccess::wrap(stages::bucket_by_sequence_length(
      DatasetAccess::stage_of(in), open.finish({length(open.arguments())}), false,
      std::move(bucketing)));
}

Dataset packed(const Dataset& in, Packing packing) {
  return DatasetAccess::wrap(stages::pack(DatasetAccess::stage_of(in), std::move(packing)));
}

// Its tokens are the digits of a text. It fails for a whole call that has anything else.
class DigitEncoder final : public Callback {
 public:
  std::string describe() const override { return "digits"; }

  Element call(const Element& arguments) const override {
    std::vector<int64_t> lengths;
    std::vector<int32_t> digits;
    for (const Bytes& line : arguments[0].values<Bytes>()) {
      lengths.push_back(std::ssize(line.view()));
      for (const char letter : line.view()) {
        if (letter < '0' || letter > '9') throw std::invalid_argument("not a digit");
        digits.push_back(letter - '0');
      }
    }
    return {Tensor::of(lengths), Tensor::of(digits)};
  }
};

// Each number, and the tokens of the text at that index.
Dataset tokenized(const Dataset& numbers, const Texts& texts) {
  const Tensor table = Tensor::of(std::vector<Bytes>(texts.begin(), texts.end()));
  const Dataset pairs =
      numbers.map([&](const Exprs& x) { return Exprs{x[0], call_op("gather", {table, x[0]})[0]}; });
  return DatasetAccess::wrap(stages::tokenize(
      DatasetAccess::stage_of(pairs),
      {.encoder = std::make_shared<DigitEncoder>(), .texts = {1}, .sources = {0, 2}}));
}

Dataset some_tokens(const Dataset& in) {
  return tokenized(in, {"1", "", "23", "4", "56", "x", "789", "0"});
}

Dataset buckets_in_a_function(const Exprs& outer) {
  return Dataset::range(4).bucket_by_sequence_length(
      [&](const Exprs& x) { return (x[0] + outer[0]) % 2; }, {1}, {2, 3});
}

std::vector<Row> sequence_rows() {
  using enum Packing::Split;
  constexpr int64_t kNoCount = kUnknownCardinality;
  const TensorSpec vector{DType::kInt64, Shape::unknown(1)};
  const TensorSpec matrix{DType::kInt64, Shape::unknown(2)};
  const auto row_of = [](int64_t length) {
    return ElementSpec{
        {DType::kInt64, {length}}, {DType::kInt32, {length}}, {DType::kInt32, {length}}};
  };
  const ElementSpec tokens = {kInt, {DType::kInt32, Shape::unknown(1)}};
  // clang-format off
  return {
    {"bucket", [](In in) { return runs_of(in).bucket_by_sequence_length(first_size, {2}, {3, 2}); },
     "[[2,2,0],[3,3,3]] [[0],[1],[0]] [[6,6,0],[7,7,7]] [[5]]", "! [[0],[1],[0]] [[2,2],[6,6]] [[5]] [[7,7,7]]", kNoCount, 0, {matrix}},
    {"bucket_of_look_ups", [](In in) { return in.bucket_by_sequence_length(modulo_three, {1, 2}, {2, 5, 5}); },
     "[0,3] [6] [1,4,7] [2,5]", "! [0,6] [1,4,7] [2,5]", kNoCount, 0, {vector}},
    {"bucket_to_boundary",
     [](In in) { return bucketed(runs_of(in.skip(1)), first_size, {{2, 4}, {2, 2, 2}, Bucketing::Pad::kToBoundary, {{}, {Tensor::scalar<int64_t>(-1)}}, true}); },
     "[[2,2,-1],[3,3,3]] [[1],[-1]] [[6,6,-1],[7,7,7]]", "! [[1],[-1]] [[2,2,-1],[6,6,-1]]", kNoCount, 0, {matrix}},
    {"bucket_unpadded_and_shuffled",
     [](In in) { return bucketed(in, modulo_three, {{1}, {1, 2}, Bucketing::Pad::kNot}).shuffle(6); },
     "[0] [1,2] [3] [4,5] [6] [7]", "[0] [1,2] ! [4,5] [6] [7]", kNoCount, Row::kShuffled, {vector}},
    {"bucket_by_an_outer_value", [](In in) { return in.take(4).flat_map(buckets_in_a_function); },
     "[0,2] [1,3] [1,3] [0,2] [0,2] [1,3] [1,3] [0,2]", "[0,2] [1,3] [1,3] [0,2] [0,2] [1,3] !", kNoCount, 0, {vector}},

    {"rebatch", [](In in) { return runs_of(in).rebatch({5, 0, 1}); },
     "[1,2,2,3,3] [] [3] [5,6,6,7,7] [] [7]", "! [1,2,2,5,6] [] [6] [7,7,7]", kNoCount, 0, {vector}},
    {"rebatch_smaller", [](In in) { return in.skip(2).batch(5).rebatch({2}, true); },
     "[2,3] [4,5] [6,7]", "!", kNoCount, 0, {{DType::kInt64, {2}}}},

    {"pack", [](In in) { return runs_of(in).pack(4); },
     "[1,2,2,5]:[1,2,2,3]:[0,0,1,0] [3,3,3,0]:[1,1,1,0]:[0,1,2,0] [6,6,0,0]:[1,1,0,0]:[0,1,0,0] [7,7,7,0]:[1,1,1,0]:[0,1,2,0]",
     "! [1,2,2,5]:[1,2,2,3]:[0,0,1,0] [6,6,0,0]:[1,1,0,0]:[0,1,0,0] [7,7,7,0]:[1,1,1,0]:[0,1,2,0]", kNoCount, 0, row_of(4)},
    {"pack_splitting_long", [](In in) { return packed(runs_of(in), {{2}, kLong, 1}); },
     "[2,2]:[1,1]:[0,1] [3,3]:[1,1]:[0,1] [1,3]:[1,2]:[0,0] [6,6]:[1,1]:[0,1] [7,7]:[1,1]:[0,1] [5,7]:[1,2]:[0,0]",
     "[2,2]:[1,1]:[0,1] ! [1,5]:[1,2]:[0,0] [6,6]:[1,1]:[0,1] [7,7]:[1,1]:[0,1] [7,0]:[1,0]:[0,0]", kNoCount, 0, row_of(2)},
    {"pack_end_to_end_and_held",
     [](In in) { return packed(runs_of(in), {{5}, kAlways, 1, {Tensor::scalar<int64_t>(9)}}).filter([](const Exprs& x) { return x[0][0] > 0; }); },
     "[1,2,2,3,3]:[1,2,2,3,3]:[0,0,1,0,1] [3,5,6,6,7]:[1,2,3,3,4]:[0,0,0,1,0] [7,7,9,9,9]:[1,1,0,0,0]:[0,1,0,0,0]",
     "! [1,2,2,5,6]:[1,2,2,3,4]:[0,0,1,0,0] [6,7,7,7,9]:[1,2,2,2,0]:[0,0,1,2,0]", kNoCount, 0, row_of(5)},

    {"tokenize", [](In in) { return some_tokens(in.take(5)); },
     "0:[1] 1:[] 2:[2,3] 3:[4] 4:[5,6]", "0:[1] 1:[] 2:[2,3] ! 4:[5,6]", 5, 0, tokens},
    {"tokenize_a_bad_text_and_shuffle", [](In in) { return some_tokens(in).ignore_errors().shuffle(5); },
     "0:[1] 1:[] 2:[2,3] 3:[4] 4:[5,6] 6:[7,8,9] 7:[0]", "0:[1] 1:[] 2:[2,3] 4:[5,6] 6:[7,8,9] 7:[0]", kNoCount, Row::kShuffled, tokens},
  };
  // clang-format on
}

const bool kSequenceRowsRegistered = register_rows(sequence_rows);

Pipeline bucket_step(Builder& builder, const Dataset& in, const List& list) {
  const List sizes = {1 + builder.below(4), 1 + builder.below(4), 1 + builder.below(9)};
  std::vector<List> buckets(sizes.size());
  List model;
  const auto flush = [&](List& bucket) {
    std::ranges::copy(std::exchange(bucket, {}), std::back_inserter(model));
  };
  for (const int64_t x : list) {
    if (x == kError) {
      model.push_back(kError);
      continue;
    }
    buckets[x % 3].push_back(x);
    if (std::ssize(buckets[x % 3]) == sizes[x % 3]) flush(buckets[x % 3]);
  }
  std::ranges::for_each(buckets, flush);
  return {in.bucket_by_sequence_length(modulo_three, {1, 2}, sizes).unbatch(), model};
}

// The rows of runs_of(), in groups of `size`. An error overtakes the group that is not full.
List regrouped_runs(const List& list, int64_t size) {
  List model;
  List group;
  for (const int64_t x : expand(list, [](int64_t y) { return List(y % 4, y); })) {
    (x == kError ? model : group).push_back(x);
    if (std::ssize(group) == size) {
      std::ranges::copy(std::exchange(group, {}), std::back_inserter(model));
    }
  }
  std::ranges::copy(group, std::back_inserter(model));
  return model;
}

Pipeline rebatch_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t size = 1 + builder.below(6);
  return {runs_of(in).rebatch({size}).unbatch(), regrouped_runs(list, size)};
}

Pipeline pack_step(Builder& builder, const Dataset& in, const List& list) {
  const int64_t size = 1 + builder.below(6);
  const Dataset values = packed(runs_of(in), {{size}, Packing::Split::kAlways})
                             .unbatch()
                             .filter([](const Exprs& x) { return x[1] > 0; })
                             .map([](const Exprs& x) { return Exprs{x[0]}; });
  return {values, regrouped_runs(list, size)};
}

Pipeline tokenize_step(Builder& /*builder*/, const Dataset& in, const List& list) {
  Texts texts;
  for (int64_t x = 0; x < kBound; ++x) texts.push_back(std::to_string(x));
  const auto with_last_digit = [](const Exprs& x) {
    return Exprs{(x[0] + cast(x[1][-1], DType::kInt64)) % kBound};
  };
  return {tokenized(in, texts).map(with_last_digit),
          expand(list, [](int64_t x) { return List{(x + (x % 10)) % kBound}; })};
}

const bool kSequenceStepsRegistered =
    register_step("bucket", bucket_step) && register_step("rebatch", rebatch_step) &&
    register_step("pack", pack_step) && register_step("tokenize", tokenize_step);

}  // namespace
}  // namespace feedline::test
