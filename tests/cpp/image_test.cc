// The edges of the image kernels: widths around a vector's, every depth, awkward floats.

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/chain.h"
#include "kernels/image/colour.h"
#include "kernels/image/picture.h"
#include "kernels/image/random_boxes.h"
#include "kernels/image/warp.h"
#include "support.h"
#include "targets.h"

namespace feedline::test {
namespace {

using imaging::Picture;

// Floats are now and then infinite, or NaNs of either sign.
Tensor noisy_image(DType dtype, const Shape& shape) {
  std::minstd_rand random(shape.num_elements());
  const std::array<float, 5> rare = {INFINITY, -INFINITY, NAN, -NAN, -0.0F};
  Tensor values(DType::kFloat32, shape);
  for (float& value : values.mutable_values<float>()) {
    value = random() % 64 == 0 ? rare[random() % rare.size()] : float(random() % 2560) / 10;
  }
  return cast_tensor(values, dtype);
}

Tensor rendered(Picture& picture) {
  Slot out;
  picture.render(out);
  return out.take();
}

// Picks `columns`, pads them with two sevens, and reverses them, and perhaps the channels too.
void expect_gathered(const Tensor& source, const std::vector<int64_t>& columns, bool reversed) {
  Picture picture;
  picture.reset(source);
  picture.pick(1, columns);
  picture.pad(1, 0, 2, Padding::kConstant, cast_tensor(Tensor::scalar(7), source.dtype()));
  picture.reverse(1);
  if (reversed) picture.reverse(2);
  const Tensor result = rendered(picture);

  const int64_t width = std::ssize(columns) + 2;
  const int64_t channels = source.shape()[2];
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t x = i / channels % width;
    const int64_t c = reversed ? channels - 1 - (i % channels) : i % channels;
    const int64_t row = i / channels / width * source.shape()[1];
    const int64_t expected =
        x < 2 ? 7 : integer_at(source, ((row + columns[width - 1 - x]) * channels) + c);
    ASSERT_EQ(integer_at(result, i), expected) << source.spec().to_string() << " at " << i;
  }
}

TEST(Picture, GathersWhatItsIndexesSay) {
  std::minstd_rand random(1);
  for (const DType dtype : {DType::kUInt8, DType::kInt16, DType::kInt64}) {
    for (const int64_t channels : {1, 2, 3, 5, 33}) {
      for (const int64_t width : {1, 5, 6, 16, 23}) {
        std::vector<int64_t> columns(1 + (random() % 40));
        for (size_t i = 1; i < columns.size(); ++i) {
          columns[i] = (columns[i - 1] + (random() % 3)) % width;
        }
        expect_gathered(noisy_image(dtype, {2, width, channels}), columns, random() % 2 == 0);
      }
    }
  }
}

const std::vector<Shape> kImageShapes = {{1, 1, 1}, {7, 2, 2}, {2, 6, 19, 3}, {9, 37, 5}};

TEST(Targets, AgreeOnResizing) {
  expect_same_on_every_target([] {
    Results results;
    Picture picture;
    for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
      for (const Shape& shape : kImageShapes) {
        const Tensor source = noisy_image(dtype, shape);
        for (int variant = 0; variant < 16; ++variant) {
          const bool shrinks = variant % 2 == 0;
          picture.reset(source);
          if (variant % 3 == 0) picture.reverse(picture.axis_of(imaging::kWidthAxis));
          picture.resize(shrinks ? 2 : 11, shrinks ? 3 : 25, imaging::ResizeMethod(variant / 2),
                         shrinks);
          results[source.spec().to_string() + std::to_string(variant)] = rendered(picture);
        }
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnLargeAreas) {
  expect_same_on_every_target([] {
    Results results;
    Picture picture;
    for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
      // In float32, 7 * (114 / 7) is past 114.
      for (const Shape& shape : {Shape{2, 114, 114, 3}, Shape{1, 250, 1}, Shape{250, 2, 5}}) {
        const Tensor source = noisy_image(dtype, shape);
        picture.reset(source);
        picture.resize(3, 7, imaging::ResizeMethod::kArea, false);
        picture.reverse(picture.axis_of(imaging::kHeightAxis));
        results[source.spec().to_string()] = rendered(picture);
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnColours) {
  expect_same_on_every_target([] {
    Results results;
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor source = noisy_image(dtype, {211, 3});
      for (int which = 0; which < 5; ++which) {
        const auto change = imaging::ColourChange(which);
        Tensor out(dtype, {211, change == imaging::ColourChange::kRgbToGrey ? 1 : 3});
        imaging::change_colour(change, 0.7F, source, out);
        results[source.spec().to_string() + std::to_string(which)] = out;
      }
    }
    return results;
  });
}

TEST(Targets, AgreeOnWarps) {
  const std::vector<imaging::Motion> motions = {
      {.scale = 0.6F, .shear = {0.1F, -0.2F}, .angle = 2, .translate = {1.5F, -3}},
      {.scale = 1e-40F, .shear = {3e38F, 3e38F}, .angle = 1e30F, .translate = {-3e38F, 3e38F}}};
  expect_same_on_every_target([&] {
    Results results;
    for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
      for (const Shape& shape : {Shape{2, 1, 1, 1}, Shape{2, 6, 19, 3}, Shape{2, 3, 2, 5}}) {
        const Tensor source = noisy_image(dtype, shape);
        for (int variant = 0; variant < 8; ++variant) {
          Slot out;
          imaging::warp(source, motions, {variant % 2 == 0, imaging::FillMode(variant / 2)},
                        noisy_image(dtype, {}), out);
          results[source.spec().to_string() + std::to_string(variant)] = out.take();
        }
      }
    }
    return results;
  });
}

TEST(Targets, AgreeWithSeparateStepsWhenNormalising) {
  constexpr std::array kSteps = {Math::kAdd, Math::kSubtract, Math::kMultiply, Math::kDivide};
  const Tensor scale = Tensor::scalar(127.5F);
  const Tensor mean = Tensor::of<float>({0, 116.28F, INFINITY});
  expect_same_on_every_target([&] {
    Results results;
    for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
      const Tensor source = noisy_image(dtype, {67, 3});
      for (size_t variant = 0; variant < 32; ++variant) {
        std::array<Slot, 2> outs;
        for (const bool merges : {false, true}) {  // Only steps with constants do.
          Chain chain;
          Chain::Term x = chain.operand(dtype);
          const Chain::Term a = chain.operand(DType::kFloat32, merges);
          const Chain::Term b = chain.operand(DType::kFloat32, merges);
          if (dtype == DType::kUInt8) x = chain.cast(x, DType::kFloat32);
          x = variant < 16 ? chain.apply(kSteps[variant % 4], {x, a})
                           : chain.apply(kSteps[variant % 4], {a, x});
          chain.apply(kSteps[variant / 4 % 4], {x, b});
          chain.run(std::array{&source, &scale, &mean}, outs[merges]);
        }
        EXPECT_TRUE(outs[0].value() == outs[1].value()) << variant;
        results[source.spec().to_string() + std::to_string(variant)] = outs[1].take();
      }
    }
    return results;
  });
}

TEST(Targets, DivideEveryByteAsOneDivisionDoes) {
  Tensor bytes(DType::kUInt8, {259});
  std::iota(bytes.mutable_data<uint8_t>(), bytes.mutable_data<uint8_t>() + bytes.size(), 0);
  std::vector<float> divisors = {255, 127.5, 256, 3, -255, 0, -0.0F, INFINITY, 1e-40F, 3e38F};
  for (std::mt19937 random(1); divisors.size() < 200;) {
    divisors.push_back(std::bit_cast<float>(static_cast<uint32_t>(random() % 0x7f000000)));
  }
  expect_same_on_every_target([&] {
    Results results;
    for (size_t i = 0; i < divisors.size(); ++i) {
      const Tensor divisor = Tensor::scalar(divisors[i]);
      std::array<Slot, 2> outs;
      for (const bool merges : {false, true}) {
        Chain chain;
        const Chain::Term x = chain.operand(DType::kUInt8);
        const Chain::Term by = chain.operand(DType::kFloat32, merges);
        chain.apply(Math::kDivide, {chain.cast(x, DType::kFloat32), by});
        chain.run(std::array<const Tensor*, 2>{&bytes, &divisor}, outs[merges]);
      }
      EXPECT_TRUE(outs[0].value() == outs[1].value()) << divisors[i];
      results[std::to_string(i)] = outs[1].take();
    }
    return results;
  });
}

// Resizes, crops, flips and normalises. A picture that knows the chain can make that one loop.
Tensor normalised(const Tensor& source, int64_t width, int variant, bool knows_chain) {
  const int64_t channels = source.shape()[3];
  const Tensor scale = Tensor::scalar(127.5F);
  const Tensor mean = cast_tensor(noisy_image(DType::kUInt8, {channels}), DType::kFloat32);
  Chain chain;
  const Chain::Term x = chain.operand(DType::kUInt8);
  const Chain::Term a = chain.operand(DType::kFloat32, true);
  const Chain::Term b = chain.operand(DType::kFloat32, true);
  const Chain::Term value = chain.cast(x, DType::kFloat32);
  if (variant % 2 == 0) {
    chain.apply(Math::kSubtract, {chain.apply(Math::kDivide, {value, a}), b});
  } else {
    chain.apply(Math::kDivide, {chain.apply(Math::kSubtract, {value, b}), a});
  }
  Picture picture;
  picture.reset(source);
  picture.resize(6, width + 1, imaging::ResizeMethod::kNearest, false);
  picture.stride(2, variant % 2, width);
  if (variant > 0) picture.reverse(variant);
  const auto run = [&](const Tensor& in, Slot& out) {
    chain.run(std::array{&in, &scale, &mean}, out);
  };
  picture.map(DType::kFloat32, channels, run, knows_chain ? &chain : nullptr);
  return rendered(picture);
}

TEST(Targets, AgreeWithSeparateStepsWhenPickingBytes) {
  expect_same_on_every_target([] {
    Results results;
    for (const int64_t channels : {1, 3, 4, 7}) {
      for (const auto& [from, to] : {std::pair{2, 1}, {5, 9}, {23, 22}, {40, 11}, {330, 347}}) {
        const Tensor source = noisy_image(DType::kUInt8, {2, 5, from, channels});
        for (int variant = 0; variant < 4; ++variant) {
          const std::string name = source.spec().to_string() + std::to_string(variant);
          results[name] = normalised(source, to, variant, true);
          EXPECT_TRUE(results[name] == normalised(source, to, variant, false)) << name;
        }
      }
    }
    return results;
  });
}

TEST(RandomBoxes, StayInsideTheImage) {
  imaging::DrawSequence draws(RandomStream{});
  for (const int64_t height : {1, 2, 50, INT32_MAX}) {
    for (const int64_t width : {1, 3, 70, INT32_MAX}) {
      for (const float ratio : {1e-44F, 0.75F, 1e38F}) {
        const imaging::CropLimits limits{ratio, 2 * ratio, 0.05F, 1, 10};
        const imaging::CropBox whole{.height = height, .width = width};
        for (const imaging::CropBox& box :
             {draw_distorted_box(height, width, limits, {&whole, 1}, 0, draws),
              draw_training_box(height, width, limits, draws)}) {
          EXPECT_TRUE(box.top >= 0 && box.height > 0 && box.top + box.height <= height);
          EXPECT_TRUE(box.left >= 0 && box.width > 0 && box.left + box.width <= width);
        }
      }
    }
  }
}

}  // namespace
}  // namespace feedline::test
