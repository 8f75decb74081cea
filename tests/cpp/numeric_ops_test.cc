// The products, angles and draws whose bytes must not depend on the machine or the release.

#include <cmath>

#include "kernels/circular.h"
#include "support.h"
#include "targets.h"

namespace feedline::test {
namespace {

Tensor seeded_draw(const std::string& op, Exprs inputs, const OpAttributes& attributes = {}) {
  inputs.push_back(ints({1, 2}));
  return call_op(std::string("stateless_random_").append(op), inputs, attributes)[0].tensor();
}

Results draws_of_each_sampler(int64_t count) {
  const Expr shape = ints({count});
  const Expr one = Tensor::scalar(1.0);
  const OpAttributes as_double = {{"dtype", DType::kFloat64}};
  const Expr logits = reshape(Tensor::of<float>({0, 1, -1, 0.5}), {1, 4});
  return {
      {"binomial", seeded_draw("binomial", {shape, 1000, 0.25}, {{"dtype", DType::kInt32}})},
      {"bits", seeded_draw("bits", {shape}, {{"dtype", DType::kInt32}})},
      {"bounded_normal", seeded_draw("bounded_normal", {shape, 0, 1, 1, 3}, as_double)},
      {"categorical", seeded_draw("categorical", {logits, count * 3})},
      {"gamma", seeded_draw("gamma", {shape, 0.2, 1}, as_double)},
      {"gamma above 1", seeded_draw("gamma", {shape, 3, 2}, as_double)},
      {"poisson", seeded_draw("poisson", {shape, 100}, {{"dtype", DType::kInt32}})},
      {"shuffle", seeded_draw("shuffle", call_op("range", {0, count * 3, 1}))},
      {"truncated_normal",
       seeded_draw("truncated_normal", {ints({count * 8}), Tensor::scalar(0.0), one})},
  };
}

TEST(Targets, AgreeOnSamplers) {
  expect_same_on_every_target([] { return draws_of_each_sampler(300); });
}

TEST(Golden, Samplers) {
  const Results draws = draws_of_each_sampler(3);
  EXPECT_EQ(show({draws.at("binomial")}), "[239,250,234]");
  EXPECT_EQ(show({draws.at("bits")}), "[-909240456,139034035,-337030922]");
  EXPECT_EQ(show({draws.at("bounded_normal")}), "[1.87370085,1.36177517,2.89686337]");
  EXPECT_EQ(show({draws.at("categorical")}), "[[0,0,1,1,1,0,1,3,1]]");
  EXPECT_EQ(show({draws.at("gamma")}), "[0.000681964185,0.00409177168,1.82394001e-07]");
  EXPECT_EQ(show({draws.at("gamma above 1")}), "[1.51514054,1.48879411,0.524405923]");
  EXPECT_EQ(show({draws.at("poisson")}), "[98,99,115]");
  EXPECT_EQ(show({draws.at("shuffle")}), "[5,2,8,6,3,1,7,0,4]");
  // The sum covers the values that were drawn again.
  const Expr many = draws_of_each_sampler(30).at("truncated_normal");
  EXPECT_EQ(show({call_op("reduce_sum", {many})[0].tensor()}), "4.93934368");
}

Tensor product_in_order(const Tensor& a, const Tensor& b) {
  const int64_t depth = b.shape()[0];
  const int64_t columns = b.shape()[1];
  Tensor out(DType::kFloat32, {a.shape()[0], columns});
  for (int64_t i = 0; i < out.size(); ++i) {
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const volatile float product =  // Stored, so that it is not fused with the addition.
          a.data<float>()[(i / columns * depth) + k] *
          b.data<float>()[(k * columns) + (i % columns)];
      sum += product;
    }
    out.mutable_data<float>()[i] = sum;
  }
  return out;
}

TEST(Targets, AgreeOnMatrixProducts) {
  expect_same_on_every_target([] {
    Results results;
    for (const int64_t rows : {1, 4, 23}) {
      for (const int64_t columns : {1, 3, 16, 21}) {
        const Tensor a = seeded_draw("normal", {ints({rows, 7}), 0.0, 99.0});
        const Tensor b = seeded_draw("normal", {ints({7, columns}), 1.0, 99.0});
        EXPECT_EQ(call_op("matmul", {a, b})[0].tensor(), product_in_order(a, b));
        for (const DType dtype : {DType::kFloat64, DType::kInt32, DType::kInt64}) {
          const Tensor product = call_op("matmul", {cast(a, dtype), cast(b, dtype)})[0].tensor();
          results[product.spec().to_string()] = product;
        }
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnSinesAndCosines) {
  expect_same_on_every_target([] {
    const Expr angles =
        seeded_draw("normal", {ints({1001}), Tensor::scalar(0.0), Tensor::scalar(9e5)});
    return Results{{"sin", elementwise("sin", {angles}).tensor()},
                   {"cos", elementwise("cos", {angles}).tensor()}};
  });
}

TEST(Circular, IsAccurateAtEveryScale) {
  std::vector<double> angles = {0, 0x1p20, 1e300};
  for (int i = 1; i < 2000; ++i) {
    angles.push_back(std::pow(-1.03, i - 1000));
    angles.push_back(i * i / 7 * M_PI_2);  // NOLINT(bugprone-integer-division): near a zero.
  }
  std::vector<double> sines(angles.size());
  std::vector<double> cosines(angles.size());
  apply_circular(Circular::kSine, angles, sines.data());
  apply_circular(Circular::kCosine, angles, cosines.data());
  for (size_t i = 0; i < angles.size(); ++i) {
    EXPECT_DOUBLE_EQ(sines[i], std::sin(angles[i])) << angles[i];
    EXPECT_DOUBLE_EQ(cosines[i], std::cos(angles[i])) << angles[i];
  }
}

}  // namespace
}  // namespace feedline::test
