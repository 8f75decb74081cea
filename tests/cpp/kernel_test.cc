#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "kernels/chain.h"
#include "kernels/distributions.h"
#include "kernels/half.h"
#include "kernels/reduce.h"
#include "support.h"
#include "targets.h"

namespace feedline::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kNumberTypes = static_cast<int>(DType::kString);

const std::vector<double> kAwkward = {
    0.0,    -0.0,    1,      -1,    0.5,        -0.5,      1.5,        2.5,     -2.5,
    3,      -7,      127,    128,   -129,       255.9,     65504,      65520,   0x1p31,
    0x1p63, -0x1p63, 0x1p64, 88.7,  -103,       709.7,     -745,       0x1p-24, 1e-40,
    -1e-45, 5e-324,  3e38,   1e308, 0x1p23 + 1, kInfinity, -kInfinity, kNan,    -kNan};

// Operands 0 and 1 meet in every pair of awkward values, and then in random bits.
Tensor awkward(DType dtype, int operand) {
  const size_t n = kAwkward.size();
  std::vector<double> values((n * n) + 203);
  for (size_t i = 0; i < n * n; ++i) values[i] = kAwkward[operand == 0 ? i % n : i / n];
  Tensor tensor = cast_tensor(Tensor::of(values), dtype);
  std::mt19937 random(operand);
  for (size_t i = n * n * size_of(dtype); i < tensor.byte_size(); ++i) {
    tensor.mutable_data<uint8_t>()[i] = random() % (dtype == DType::kBool ? 2 : 256);
  }
  return tensor;
}

// Runs in pieces of 1, 2, 3, ... values, so that every length of tail occurs.
Tensor run_in_pieces(Loop loop, const std::vector<Tensor>& inputs, DType result) {
  Tensor out(result, inputs[0].shape());
  for (int64_t first = 0, piece = 1; first < out.size(); first += piece++) {
    std::vector<const void*> starts;
    starts.reserve(inputs.size());
    for (const Tensor& in : inputs) starts.push_back(in.data() + (first * size_of(in.dtype())));
    loop(starts.data(), out.mutable_data() + (first * size_of(result)),
         std::min(piece, out.size() - first));
  }
  return out;
}

std::string name(const char* kind, int which, DType dtype) {
  return std::string(kind) + " " + std::to_string(which) + " of " + std::string(name_of(dtype));
}

TEST(Targets, AgreeOnLoops) {
  expect_same_on_every_target([] {
    Results results;
    for (int type = 0; type < kNumberTypes; ++type) {
      const auto dtype = static_cast<DType>(type);
      const std::vector<Tensor> operands = {awkward(dtype, 0), awkward(dtype, 1)};
      for (int which = 0; which <= static_cast<int>(Math::kSelect); ++which) {
        const auto math = static_cast<Math>(which);
        const Loop loop = find_loop(math, dtype);
        if (!loop) continue;
        std::vector<Tensor> inputs = operands;
        if (math == Math::kSelect) inputs.insert(inputs.begin(), awkward(DType::kBool, 0));
        if (is_integer(dtype) && math >= Math::kFloorDivide && math <= Math::kPow) {
          inputs[1] = elementwise("maximum", {inputs[1], 1}).tensor();  // These refuse some.
        }
        const bool compares = math >= Math::kEqual && math <= Math::kLessEqual;
        results[name("math", which, dtype)] =
            run_in_pieces(loop, inputs, compares ? DType::kBool : dtype);
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnCasts) {
  expect_same_on_every_target([] {
    Results results;
    for (int type = 0; type < kNumberTypes; ++type) {
      const Tensor input = awkward(static_cast<DType>(type), 0);
      for (int to = 0; to < kNumberTypes; ++to) {
        const Loop loop = find_cast(input.dtype(), static_cast<DType>(to));
        if (!loop) continue;
        results[name("cast to", to, input.dtype())] =
            run_in_pieces(loop, {input}, static_cast<DType>(to));
      }
    }
    return results;
  });
}

Tensor normal_draws(DType dtype, int64_t count) {
  Tensor draws(dtype, {count});
  fill_normal({.key = 1, .position = 2}, draws);
  return draws;
}

TEST(Targets, AgreeOnReductions) {
  expect_same_on_every_target([] {
    const Tensor ordinary = (Expr(normal_draws(DType::kFloat64, 1400)) * 100).tensor();
    const ReducedExtent extents[] = {
        {1, 1399, 1}, {19, 73, 1}, {450, 3, 1}, {2, 2, 301}, {3, 40, 7}};
    Results results;
    for (int type = 0; type < kNumberTypes; ++type) {
      const auto dtype = static_cast<DType>(type);
      const Tensor inputs[] = {awkward(dtype, 0), awkward(dtype, 1), cast_tensor(ordinary, dtype)};
      for (int which = 0; which <= static_cast<int>(Reduction::kArgMax); ++which) {
        const auto reduction = static_cast<Reduction>(which);
        const ReduceLoop loop = find_reduction(reduction, dtype);
        for (size_t i = 0; loop && i < std::size(extents) * std::size(inputs); ++i) {
          const ReducedExtent& extent = extents[i / std::size(inputs)];
          Tensor out(reduction >= Reduction::kArgMin ? DType::kInt64 : dtype,
                     {extent.outer, extent.inner});
          loop(inputs[i % std::size(inputs)].data(), extent, out.mutable_data());
          results[name("reduction", which, dtype) + ", case " + std::to_string(i)] = out;
        }
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnNormalDraws) {
  expect_same_on_every_target([] {
    return Results{{"float32", normal_draws(DType::kFloat32, 5003)},
                   {"float64", normal_draws(DType::kFloat64, 5003)}};
  });
}

TEST(Draws, NormalOnesHaveTheRightMomentsWhateverTheirNumber) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor draws = normal_draws(dtype, 40'000);
    const Tensor wide = cast_tensor(draws, DType::kFloat64);
    std::array<double, 5> moments{};
    for (const double x : wide.values<double>()) {
      for (int k = 1; k <= 4; ++k) moments[k] += std::pow(x, k) / 40'000;
    }
    EXPECT_NEAR(moments[1], 0, 0.02);
    EXPECT_NEAR(moments[2], 1, 0.03);
    EXPECT_NEAR(moments[3], 0, 0.08);
    EXPECT_NEAR(moments[4], 3, 0.2);
    const Tensor few = normal_draws(dtype, 37);
    EXPECT_TRUE(std::equal(few.data(), few.data() + few.byte_size(), draws.data()));
  }
}

// `op` may miss `exact` by `ulps` representable values.
template <class T>
void expect_within(int ulps, const char* op, const std::vector<std::vector<T>>& operands,
                   const std::function<long double(long double, long double)>& exact) {
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  Exprs inputs;
  for (const std::vector<T>& operand : operands) inputs.emplace_back(Tensor::of(operand));
  const Tensor results = elementwise(op, inputs).tensor();
  for (size_t i = 0; i < operands[0].size(); ++i) {
    const T got = results.values<T>()[i];
    const auto wanted = static_cast<T>(exact(operands[0][i], operands.back()[i]));
    if (std::isnan(got) && std::isnan(wanted)) continue;
    ASSERT_TRUE(std::signbit(got) == std::signbit(wanted) && !std::isnan(got) &&
                std::abs(std::bit_cast<Bits>(got) - std::bit_cast<Bits>(wanted)) <= ulps)
        << op << " of " << operands[0][i] << ", " << operands.back()[i] << " is " << wanted
        << ", not " << got;
  }
}

template <class T>
void check_accuracy() {
  const auto with_awkward = [](int operand, const std::function<double(double)>& spread) {
    const Tensor special = awkward(kDTypeOf<T>, operand);
    std::vector<T> values(special.data<T>(), special.data<T>() + special.size());
    std::mt19937_64 random(operand);
    for (int i = 0; i < 20'000; ++i) values.push_back(spread((double(random()) * 0x1p-63) - 1));
    return values;
  };
  const double reach = std::log(std::numeric_limits<T>::denorm_min());
  const auto exponents = with_awkward(0, [&](double u) { return u * reach; });
  const auto magnitudes = with_awkward(0, [&](double u) { return std::exp(u * u * u * reach); });
  const auto powers = with_awkward(1, [](double u) { return u * 8; });
  expect_within<T>(1, "exp", {exponents}, [](auto x, auto) { return expl(x); });
  expect_within<T>(1, "log", {magnitudes}, [](auto x, auto) { return logl(x); });
  expect_within<T>(1, "pow", {magnitudes, powers},
                   [](auto x, auto y) { return std::pow(double(x), double(y)); });
  expect_within<T>(0, "floor", {exponents}, [](auto x, auto) { return floorl(x); });
  expect_within<T>(0, "ceil", {exponents}, [](auto x, auto) { return ceill(x); });
  expect_within<T>(0, "round", {exponents}, [](auto x, auto) { return rintl(x); });
}

TEST(Accuracy, Float32) { check_accuracy<float>(); }
TEST(Accuracy, Float64) { check_accuracy<double>(); }

// Every finite value comes back, and the floats around each midpoint go to the right side.
template <class Half>
void check_rounding(Half (*narrow)(float), uint16_t infinity) {
  for (uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const float low = to_float(Half{bits});
    const float middle = low + ((to_float(Half{uint16_t(bits + 1)}) - low) / 2);
    ASSERT_EQ(narrow(low).bits, bits);
    ASSERT_EQ(narrow(-low).bits, bits | 0x8000);
    ASSERT_EQ(narrow(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(narrow(middle).bits, bits + (bits % 2));
    ASSERT_EQ(narrow(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(to_float(Half{infinity}), INFINITY);
  EXPECT_EQ(narrow(std::numeric_limits<float>::max()).bits, infinity);
  EXPECT_TRUE(std::isnan(to_float(narrow(std::bit_cast<float>(0x7f800001U)))));
}

TEST(Accuracy, SixteenBitFloats) {
  check_rounding(to_float16, 0x7c00);
  check_rounding(to_bfloat16, 0x7f80);
  EXPECT_EQ(to_float(Float16{0x0001}), 0x1p-24F);
  EXPECT_EQ(to_float(Float16{0x3c00}), 1);
  EXPECT_EQ(to_float16(65519).bits, 0x7bff);
  EXPECT_EQ(to_float16(65520).bits, 0x7c00);
  EXPECT_EQ(to_float(BFloat16{0x3f80}), 1);
}

TEST(Loops, CastsSaturate) {
  const Tensor floats = Tensor::of<double>({kNan, -kInfinity, -128.9, -0.9, 127.9, 300, 0x1p63});
  EXPECT_EQ(show({cast_tensor(floats, DType::kInt8)}), "[0,-128,-128,0,127,127,127]");
  EXPECT_EQ(show({cast_tensor(floats, DType::kUInt8)}), "[0,0,0,0,127,255,255]");
  EXPECT_EQ(cast_tensor(floats, DType::kInt64).values<int64_t>().back(), INT64_MAX);
}

TEST(Loops, IntegersDivideAsInPython) {
  const Exprs operands = {ints({7, -7, 7, -7, INT64_MIN}), ints({2, 2, -2, -2, -1})};
  EXPECT_EQ(show({elementwise("floordiv", operands).tensor()}), "[3,-4,-4,3,-9223372036854775808]");
  EXPECT_EQ(show({elementwise("floormod", operands).tensor()}), "[1,1,-1,-1,0]");
  EXPECT_TRUE(fails([&] { operands[0] % 0; }, Code::kInvalidArgument, {"floormod", "by zero"}));
}

Tensor counting(const Shape& shape, int64_t step) {
  Tensor tensor(DType::kInt64, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.mutable_data<int64_t>()[i] = (i * step) + 1;
  return tensor;
}

// The value that broadcasting puts at a flat index of `whole`.
int64_t broadcast_at(const Tensor& tensor, const Shape& whole, int64_t index) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (int back = 1; back <= tensor.shape().rank(); ++back) {
    const int64_t own = tensor.shape()[tensor.shape().rank() - back];
    const int64_t full = whole[whole.rank() - back];
    offset += index % full % own * stride;
    index /= full;
    stride *= own;
  }
  return tensor.data<int64_t>()[offset];
}

// One chain serves all the shapes, so it also has to plan again each time.
TEST(Chain, BroadcastsAcrossTiles) {
  struct Shapes {
    Shape a, b, result;
  };
  const Shapes cases[] = {
      {{}, {}, {}},
      {{5, 3}, {1}, {5, 3}},
      {{700, 3}, {3}, {700, 3}},
      {{700, 1}, {3}, {700, 3}},
      {{0, 3}, {3}, {0, 3}},
      {{9, 67, 3}, {67, 3}, {9, 67, 3}},
      {{3, 341, 3}, {341, 3}, {3, 341, 3}},
      {{2, 342, 3}, {1, 342, 3}, {2, 342, 3}},
      {{20, 1, 3}, {31, 1}, {20, 31, 3}},
      {{3}, {1025, 3}, {1025, 3}},
  };
  for (const Tensor& constant : {counting({}, 1), counting({3}, 5)}) {
    Chain chain;
    const Chain::Term a = chain.operand(DType::kInt64);
    const Chain::Term b = chain.operand(DType::kInt64);
    const Chain::Term c = chain.operand(DType::kInt64, true);
    const Chain::Term sum = chain.apply(Math::kAdd, {a, b});
    const Chain::Term product = chain.apply(Math::kMultiply, {sum, c});
    chain.apply(Math::kSubtract, {chain.apply(Math::kMultiply, {product, b}), sum});
    Slot out;
    for (const Shapes& shapes : std::span(cases).subspan(constant.shape().rank())) {
      for (const int64_t step : {3, 7}) {
        const Tensor x = counting(shapes.a, step);
        const Tensor y = counting(shapes.b, step + 1);
        chain.run(std::array{&x, &y, &constant}, out);
        ASSERT_EQ(out.value().shape(), shapes.result);
        for (int64_t i = 0; i < out.value().size(); ++i) {
          const auto at = [&](const Tensor& t) { return broadcast_at(t, shapes.result, i); };
          ASSERT_EQ(out.value().data<int64_t>()[i], (at(x) + at(y)) * ((at(constant) * at(y)) - 1))
              << "value " << i << " of " << shapes.result.to_string();
        }
      }
    }
  }
}

TEST(Chain, FusedEqualsUnfusedEqualsEager) {
  const auto scale = [](const Exprs& x) {
    return Exprs{cast(x[0], DType::kFloat32) / 255 - Tensor::of<float>({0.4F, 0.5F, 0.6F}), x[1]};
  };
  const auto bend = [](const Exprs& x) {
    const Expr rounded = cast(cast(x[0], DType::kFloat16) * 3, DType::kFloat32);
    const Expr bent = where(x[0] > 0, elementwise("log", {x[0]}), elementwise("exp", {rounded}));
    return Exprs{bent * cast(x[1], DType::kFloat32) + x[0], rounded};
  };
  const Expr pixels = cast(counting({10, 19, 23, 3}, 7), DType::kUInt8);
  const Dataset source = Dataset::from_tensor_slices({pixels, counting({10}, 1)});
  const Exprs wanted = bend(scale({pixels, counting({10, 1, 1, 1}, 1)}));
  const auto widen = [](const Exprs& x) { return Exprs{x[0], reshape(x[1], {-1, 1, 1, 1})}; };
  for (const bool optimize : {false, true}) {
    for (const Dataset& dataset : {source.map(scale).map(bend).batch(10),
                                   source.map(scale).batch(10).map(widen).map(bend)}) {
      const Element got = first_of(dataset.with_options({.optimize = optimize}));
      EXPECT_TRUE(got == (Element{wanted[0].tensor(), wanted[1].tensor()})) << dataset.explain();
    }
  }
  EXPECT_NE(source.map(scale).map(bend).explain().find("fused"), std::string::npos);
}

}  // namespace
}  // namespace feedline::test
