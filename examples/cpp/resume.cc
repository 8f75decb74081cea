// Feeds shuffled, augmented batches, stops part-way, and goes on from a saved state.

#include <feedline/feedline.h>

#include <cstdint>
#include <iostream>
#include <numeric>
#include <string>

namespace fl = feedline;

namespace {

fl::Dataset make_batches() {
  fl::Tensor images(fl::DType::kUInt8, {20, 4, 4});
  const auto pixels = images.mutable_values<uint8_t>();
  std::iota(pixels.begin(), pixels.end(), uint8_t{0});

  // Called once, to trace it. Its ops then run natively, and its draws follow the seed.
  const auto augment = [](const fl::Exprs& x) -> fl::Exprs {
    const fl::Expr scaled = fl::cast(x[1], fl::DType::kFloat32) / 255;
    return {x[0], scaled + fl::random_normal({4, 4}, 0, 0.1F)};
  };
  // Called for each element, on Feedline's threads.
  const auto label = [](const fl::Element& element) -> fl::Element {
    return {element[1], fl::Tensor::scalar(element[0].values<int64_t>()[0] % 10)};
  };
  return fl::Dataset::from_tensor_slices({images})
      .enumerate()
      .map(augment)
      .map(label, {{fl::DType::kFloat32, {4, 4}}, {fl::DType::kInt64, {}}})
      .shuffle(20)
      .batch(4);
}

}  // namespace

int main() {
  fl::set_seed(1);
  fl::Iterator original = make_batches().iterator();
  original.next();
  original.next();
  const std::string state = original.save();

  // This could be another process.
  fl::Iterator resumed = make_batches().iterator();
  resumed.restore(state);
  for (const fl::Element& batch : resumed) {
    if (batch != original.next()) return 1;
    std::cout << batch[0].spec().to_string() << " with labels";
    for (const int64_t label : batch[1].values<int64_t>()) std::cout << ' ' << label;
    std::cout << '\n';
  }
  return original.next() ? 1 : 0;
}
