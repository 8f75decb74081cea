// affine(images, angle, translate, scale, shear, fill_value), with the attributes "interpolation"
// and "fill_mode". For a batch, each of inputs 1 to 4 may have a first axis with a row for each
// image.

#include <algorithm>
#include <array>

#include "expr/ops/image_arguments.h"
#include "kernels/image/warp.h"

namespace feedline {
namespace {

struct MotionInput {
  std::string_view name;
  bool is_pair;

  // The shape that it must have, given its own rank and the shape of the images.
  Shape expected(const Shape& given, const Shape& images) const {
    if (!given.has_rank()) return given;
    const Shape shared = is_pair ? Shape{2} : Shape();
    if (given.rank() <= shared.rank() || images.rank() == 3) return shared;
    return shared.with_inserted(0, images.has_rank() ? images[0] : Shape::kUnknown);
  }
};

constexpr std::array<MotionInput, 4> kMotionInputs = {
    {{"angle", false}, {"translate", true}, {"scale", false}, {"shear", true}}};

imaging::WarpStyle warp_style(const Attrs& attrs) {
  const auto interpolation = attrs.find_as<std::string>("interpolation").value_or("bilinear");
  if (interpolation != "bilinear" && interpolation != "nearest") {
    invalid("interpolation must be bilinear or nearest, got '{}'", interpolation);
  }
  constexpr std::array<std::string_view, 4> kModes = {"constant", "nearest", "reflect", "wrap"};
  const auto mode = attrs.find_as<std::string>("fill_mode").value_or("constant");
  const auto* found = std::ranges::find(kModes, mode);
  if (found == kModes.end()) invalid("fill_mode must be one of {}; got '{}'", join(kModes), mode);
  return {interpolation == "bilinear", static_cast<imaging::FillMode>(found - kModes.begin())};
}

void check_warped_size(const Shape& images) {
  const ImageSize size = size_of_image(images);
  if (std::max(size.height, size.width) > imaging::kLongestWarpedSide ||
      size.height * size.width > imaging::kMostWarpedPixels) {
    fail(Code::kResourceExhausted, "an image of size {} is too large to warp", size);
  }
}

std::vector<ValueInfo> infer_affine(const OpUse& use) {
  require_image(use.input(0).spec);
  check_warped_size(use.shape(0));
  warp_style(use.attrs);
  for (size_t i = 1; const MotionInput& input : kMotionInputs) {
    require_floats(use.input(i).spec, input.expected(use.shape(i), use.shape(0)), input.name);
    ++i;
  }
  if (use.dtype(5) != use.dtype(0)) {
    fail(Code::kWrongType, "fill_value must be {}, got {}", use.dtype(0), use.dtype(5));
  }
  require_scalar(use.shape(5), "fill_value");
  return one_output(use.dtype(0), use.shape(0));
}

std::vector<imaging::Motion> motions_in(const Call& call) {
  const Shape& images = call.input(0).shape();
  std::array<std::span<const float>, kMotionInputs.size()> values;
  for (size_t i = 0; i < values.size(); ++i) {
    const Tensor& given = call.input(i + 1);
    const MotionInput& input = kMotionInputs[i];
    values[i] = finite_floats(given, input.expected(given.shape(), images), input.name);
  }
  // Wrapping around gives every image the values that they share.
  const auto at = [&](size_t input, size_t i) { return values[input][i % values[input].size()]; };
  std::vector<imaging::Motion> motions(images.rank() == 4 ? images[0] : 1);
  for (size_t i = 0; i < motions.size(); ++i) {
    motions[i] = {.scale = at(2, i),
                  .shear = {at(3, 2 * i), at(3, (2 * i) + 1)},
                  .angle = at(0, i),
                  .translate = {at(1, 2 * i), at(1, (2 * i) + 1)}};
    if (motions[i].scale <= 0) invalid("scale must be positive, got {}", motions[i].scale);
  }
  return motions;
}

Kernel prepare_affine(const OpUse& use) {
  return [style = warp_style(use.attrs)](const Call& call) {
    check_warped_size(call.input(0).shape());
    require_scalar(call.input(5).shape(), "fill_value");
    imaging::warp(call.input(0), motions_in(call), style, call.input(5), call.output());
  };
}

const bool kAffineOpRegistered = register_ops({{"affine", 6, 6, 0, infer_affine, prepare_affine}});

}  // namespace
}  // namespace feedline
