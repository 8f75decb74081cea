#include "conformance.h"

namespace feedline::test {
namespace {

constexpr Distribution kDropping{.remainder = Distribution::Remainder::kDrop};
constexpr Distribution kMasking{.mask_errors = true};
constexpr Distribution kBySource{.by = Distribution::By::kSource};

Dataset doubled(const Dataset& batches) {
  return batches.map([](X x) { return Exprs{x[0] * 2}; });
}

// [0], [], [0], [] and so on.
Dataset ranges(const Dataset& numbers) {
  return numbers.map([](X x) { return call_op("range", {x[0] * 0, 1 - x[0] % 2, x[0] * 0 + 1}); });
}

std::vector<Row> replica_rows() {
  const TensorSpec rows{DType::kInt64, Shape::unknown(1)};
  const TensorSpec mask{DType::kBool, Shape::unknown(1)};
  // clang-format off
  return {
    {"distribute_first", [](In in) { return in.batch(5).distribute({2, 0}); },
     "[0,1,2]:[1,1,1] [5,6,7]:[1,1,1]", "[0,1,2]:[1,1,1] [5,6,7]:[1,1,1]", 2, 0, {rows, mask},
     "! [5,6,7]:[1,1,1]"},
    {"distribute_last", [](In in) { return in.batch(5).distribute({2, 1}); },
     "[3,4,3]:[1,1,0] [5,5,5]:[0,0,0]", "! [5,5,5]:[0,0,0]", 2, 0, {rows, mask}},
    {"distribute_dropping", [](In in) { return in.batch(6).repeat(2).distribute({2, 1}, kDropping); },
     "[3,4,5] [3,4,5]", "! !", 2, 0, {rows}},
    {"distribute_masking", [](In in) { return in.batch(4).distribute({2, 1}, kMasking); },
     "[2,3]:[1,1] [6,7]:[1,1]", "[2,2]:[1,0] [6,7]:[1,1]", 2, 0, {rows, mask},
     "! [6,7]:[1,1]"},
    {"distribute_masking_all_own_rows", [](In in) { return in.batch(4).distribute({4, 3}, kMasking); },
     "[3]:[1] [7]:[1]", "[0]:[0] [7]:[1]", 2, 0, {rows, mask},
     "! [7]:[1]"},
    {"distribute_masking_a_whole_batch", [](In in) { return in.take(4).batch(3).distribute({1, 0}, kMasking); },
     "[0,1,2]:[1,1,1] [3,3,3]:[1,0,0]", "[0,1,2]:[1,1,1] [0,0,0]:[0,0,0]", 2, 0, {rows, mask},
     "[0,1,2]:[1,1,1] !"},
    {"distribute_masking_padded_rows", [](In in) { return ranges(in).padded_batch(6).distribute({2, 1}, kMasking); },
     "[[0],[0],[0]]:[1,1,1] [[0],[0],[0]]:[0,0,0]", "[[0],[0],[0]]:[0,1,1] [[0],[0],[0]]:[0,0,0]", 2, 0,
     {{DType::kInt64, Shape::unknown(2)}, mask},
     "! [[0],[0],[0]]:[0,0,0]"},
    {"distribute_dropping_mixed_rows", [](In in) { return doubled(doubled(in.batch(6))).distribute({3, 0}, kDropping); },
     "[0,4]", "!", 1, 0, {rows}},
    {"distribute_dropping_held_batches", [](In in) { return in.batch(2).rebatch({6}).distribute({2, 0}, kDropping); },
     "[0,1,2]", "! [0,1,4]", kUnknown, 0, {rows}},
    {"distribute_tuples", [](In in) { return Dataset::zip({in.batch(6), Dataset::range(10, 18).batch(6)}).distribute({2, 1}, kMasking); },
     "[3,4,5]:[13,14,15]:[1,1,1] [6,6,6]:[16,16,16]:[0,0,0]",
     "[4,4,5]:[13,14,15]:[0,1,1] [6,6,6]:[16,16,16]:[0,0,0]", 2, 0, {rows, rows, mask},
     "! [6,6,6]:[16,16,16]:[0,0,0]"},
    {"distribute_by_source", [](In in) { return in.repeat().batch(4).take(3).distribute({2, 1}, kBySource); },
     "[1,3]:[1,1] [5,7]:[1,1] [1,3]:[1,1]", "! [5,7]:[1,1] !", 3, 0, {rows, mask}},
  };
  // clang-format on
}

const bool kReplicaRowsRegistered = register_rows(replica_rows);

}  // namespace
}  // namespace feedline::test
