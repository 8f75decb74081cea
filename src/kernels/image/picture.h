#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/copy.h"
#include "kernels/image/area.h"
#include "kernels/image/gather.h"
#include "kernels/image/picked_rows.h"
#include "kernels/image/resample.h"

namespace feedline::imaging {

// An image, or a batch of them, with changes that are owed to it. render() makes them in one pass,
// a few rows at a time, and only for the pixels that are left:
//
//   indexed copy -> pixel maps -> resampling -> pixel maps
//
// A change that this order cannot hold, such as a second resampling, first renders what is owed.
// A lone op is a picture with one change, which is why folding changes no byte.
// Callers check the arguments. A picture keeps scratch memory: use each on one thread at a time.
class Picture {
 public:
  // Starts again from numbers or bools of rank 3 or 4, which must outlive render().
  void reset(const Tensor& source);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  // The number that an axis has in shape(). Only rank 4 has a kBatchAxis.
  int axis_of(ImageAxis axis) const { return axis - missing_axes(); }
  int64_t size_along(ImageAxis axis) const { return shape_[axis_of(axis)]; }

  // Keeps `count` positions along an axis, `step` apart.
  void stride(int axis, int64_t first, int64_t count, int64_t step = 1);
  void reverse(int axis) { stride(axis, shape_[axis] - 1, shape_[axis], -1); }
  // Keeps these positions, which may repeat.
  void pick(int axis, std::span<const int64_t> positions);
  // `constant` is a scalar, and is used only by Padding::kConstant.
  void pad(int axis, int64_t before, int64_t after, Padding mode, const Tensor& constant);
  // Axis i becomes what axis `order[i]` was.
  void transpose(std::span<const int> order);

  // These need a picture with pixels. The result is float32, unless the method is kNearest.
  void resize(int64_t height, int64_t width, ResizeMethod method, bool antialias);
  void interpolate(std::span<const Lerp> rows, std::span<const Lerp> columns);

  // `function` gives pixels of that dtype and depth. If all it does is run a chain, give that too.
  void map(DType dtype, int64_t channels, PixelMap function, const Chain* chain = nullptr);
  void cast_to_float();

  // After this, only reset() may follow.
  void render(Slot& out);

 private:
  enum class Resampler : uint8_t { kNone, kBilinear, kArea, kFiltered };

  int missing_axes() const { return 4 - shape_.rank(); }
  AxisMap& map_of(int axis);
  void settle();
  void become_empty(DType dtype, const Shape& shape);
  void begin_resampling(Resampler resampler, int64_t height, int64_t width);
  Rows& open_rows();

  DType dtype_ = DType::kUInt8;
  Shape shape_;

  const Tensor* source_ = nullptr;
  AxisMaps axes_;
  Tensor fill_;
  std::vector<PixelMap> early_maps_;
  const Chain* last_chain_ = nullptr;  // Of the last map.
  Resampler resampler_ = Resampler::kNone;
  Resampling resampling_;
  std::array<AxisMap, 2> resampled_axes_;  // Height and width.
  std::vector<PixelMap> late_maps_;

  GatheredRows gathered_;
  PickedRows picked_;
  MappedRows early_;
  BilinearRows bilinear_;
  AreaRows area_;
  FilteredRows filtered_;
  MappedRows late_;
  Tensor settled_;
  std::vector<int64_t> positions_;
};

}  // namespace feedline::imaging
