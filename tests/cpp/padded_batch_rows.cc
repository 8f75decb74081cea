#include "api/access.h"
#include "conformance.h"

namespace feedline::test {
namespace {

// Each number, and the first (number % 3) of [7, 8].
Dataset with_prefixes(const Dataset& numbers) {
  return numbers.map([](const Exprs& x) {
    const std::vector<Value> bounds = ExprAccess::alike({x[0] * 0 + 7, x[0] % 3 + 7, 1});
    return Exprs{x[0], ExprAccess::wrap(apply_op("range", bounds)[0])};
  });
}

std::vector<Row> padded_batch_rows() {
  const TensorSpec vector{DType::kInt64, Shape::unknown(1)};
  // clang-format off
  return {
    {"padded_batch", [](const Dataset& in) { return with_prefixes(in).padded_batch(3, {}, {}, false); },
     "[0,1,2]:[[0,0],[7,0],[7,8]] [3,4,5]:[[0,0],[7,0],[7,8]] [6,7]:[[0],[7]]",
     "[0,1,2]:[[0,0],[7,0],[7,8]] ! [6,7]:[[0],[7]]", 3, Row::kIndexable, {vector, {DType::kInt64, Shape::unknown(2)}}},
    {"padded_batch_to_a_shape",
     [](const Dataset& in) { return with_prefixes(in.take(5)).padded_batch(2, {Shape(), {3}}, {Tensor(), Tensor::scalar<int64_t>(-1)}, true); },
     "[0,1]:[[-1,-1,-1],[7,-1,-1]] [2,3]:[[7,8,-1],[-1,-1,-1]]", "[0,1]:[[-1,-1,-1],[7,-1,-1]] !", 2, Row::kIndexable,
     {{DType::kInt64, {2}}, {DType::kInt64, {2, 3}}}},
    {"padded_batch_of_batches", [](const Dataset& in) { return in.batch(3).padded_batch(3, {}, {}, false).repeat(2).shuffle(2); },
     "[[0,1,2],[3,4,5],[6,7,0]] [[0,1,2],[3,4,5],[6,7,0]]", "! !", 2, 0, {{DType::kInt64, Shape::unknown(2)}}},
  };
  // clang-format on
}

const bool kPaddedBatchRowsRegistered = register_rows(padded_batch_rows);

}  // namespace
}  // namespace feedline::test
