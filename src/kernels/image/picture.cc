#include "kernels/image/picture.h"

#include <algorithm>

#include "kernels/loop.h"

namespace feedline::imaging {
namespace {

// A band of this many floats stays in the first-level cache, beside the tiles of a chain.
constexpr int64_t kBandValues = 3072;

int64_t padded_position(int64_t position, int64_t size, Padding mode) {
  if (position >= 0 && position < size) return position;
  if (mode == Padding::kConstant) return AxisMap::kOutside;
  const int64_t repeated_edge = mode == Padding::kSymmetric ? 1 : 0;
  return position < 0 ? -position - repeated_edge : (2 * (size - 1)) - position + repeated_edge;
}

}  // namespace

void Picture::reset(const Tensor& source) {
  source_ = &source;
  dtype_ = source.dtype();
  shape_ = source.shape();
  const Strides strides = source.size() > 0 ? Strides::row_major(shape_) : Strides();
  axes_[kBatchAxis].reset(1, 0);
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    axes_[axis + missing_axes()].reset(shape_[axis], strides.steps[axis]);
  }
  fill_ = {};
  early_maps_.clear();
  resampler_ = Resampler::kNone;
  late_maps_.clear();
}

void Picture::settle() {
  Slot rendered;
  render(rendered);
  settled_ = rendered.take();
  reset(settled_);
}

void Picture::become_empty(DType dtype, const Shape& shape) {
  settled_ = Tensor(dtype, shape);
  reset(settled_);
}

// The map in which a move along `axis` can be recorded. Pixel maps and resampling are the same for
// every image of a batch, and pixel maps for every place too, but neither for every channel.
AxisMap& Picture::map_of(int axis) {
  const int which = axis + missing_axes();
  const bool is_resampled = resampler_ != Resampler::kNone;
  if (which == kChannelAxis && (is_resampled || !early_maps_.empty())) settle();
  const bool is_spatial = which == kHeightAxis || which == kWidthAxis;
  return is_resampled && is_spatial ? resampled_axes_[which - kHeightAxis] : axes_[which];
}

void Picture::stride(int axis, int64_t first, int64_t count, int64_t step) {
  if (count == shape_[axis] && (step == 1 || count <= 1)) return;
  map_of(axis).stride(first, count, step);
  shape_[axis] = count;
}

void Picture::pick(int axis, std::span<const int64_t> positions) {
  map_of(axis).pick(positions);
  shape_[axis] = std::ssize(positions);
}

void Picture::pad(int axis, int64_t before, int64_t after, Padding mode, const Tensor& constant) {
  if (before == 0 && after == 0) return;
  const int64_t size = shape_[axis];
  Shape padded = shape_;
  padded[axis] += before + after;
  if (padded.num_elements() == 0) {
    become_empty(dtype_, padded);
    return;
  }
  if (mode == Padding::kConstant) {
    const bool has_other_fill = fill_ && fill_ != constant;
    if (has_other_fill || resampler_ != Resampler::kNone || !early_maps_.empty()) settle();
    fill_ = constant;
  }
  positions_.resize(padded[axis]);
  for (int64_t i = 0; i < padded[axis]; ++i)
    positions_[i] = padded_position(i - before, size, mode);
  pick(axis, positions_);
}

void Picture::transpose(std::span<const int> order) {
  if (std::ranges::is_sorted(order)) return;
  const bool moves_channels = order.back() != shape_.rank() - 1;
  if (resampler_ != Resampler::kNone || (moves_channels && !early_maps_.empty())) settle();
  AxisMaps moved;
  const Shape old_shape = shape_;
  const int missing = missing_axes();
  std::swap_ranges(moved.begin() + missing, moved.end(), axes_.begin() + missing);
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    axes_[axis + missing] = std::move(moved[order[axis] + missing]);
    shape_[axis] = old_shape[order[axis]];
  }
}

void Picture::resize(int64_t height, int64_t width, ResizeMethod method, bool antialias) {
  const int64_t old_height = size_along(kHeightAxis);
  const int64_t old_width = size_along(kWidthAxis);
  const bool is_plain_bilinear = method == ResizeMethod::kBilinear && !antialias;
  if (shape_.num_elements() == 0) {
    Shape resized = shape_;
    resized[axis_of(kHeightAxis)] = height;
    resized[axis_of(kWidthAxis)] = width;
    become_empty(method == ResizeMethod::kNearest ? dtype_ : DType::kFloat32, resized);
  } else if (method == ResizeMethod::kNearest) {
    find_nearest(old_height, height, positions_);
    pick(axis_of(kHeightAxis), positions_);
    find_nearest(old_width, width, positions_);
    pick(axis_of(kWidthAxis), positions_);
  } else if (is_plain_bilinear && height == old_height && width == old_width) {
    cast_to_float();
  } else if (is_plain_bilinear) {
    begin_resampling(Resampler::kBilinear, height, width);
    find_lerps(old_height, height, bilinear_.down);
    find_lerps(old_width, width, bilinear_.across);
  } else if (method == ResizeMethod::kArea &&
             AreaRows::is_needed(old_height, old_width, height, width)) {
    begin_resampling(Resampler::kArea, height, width);
    area_.plan(old_height, old_width, height, width);
  } else {
    begin_resampling(Resampler::kFiltered, height, width);
    find_taps(method, antialias, old_height, height, filtered_.down);
    find_taps(method, antialias, old_width, width, filtered_.across);
  }
}

void Picture::interpolate(std::span<const Lerp> rows, std::span<const Lerp> columns) {
  begin_resampling(Resampler::kBilinear, std::ssize(rows), std::ssize(columns));
  bilinear_.down.assign(rows.begin(), rows.end());
  bilinear_.across.assign(columns.begin(), columns.end());
}

void Picture::begin_resampling(Resampler resampler, int64_t height, int64_t width) {
  if (resampler_ != Resampler::kNone) settle();
  if (dtype_ != DType::kUInt8) cast_to_float();
  resampler_ = resampler;
  resampling_ = {.input = &early_,
                 .dtype = dtype_,
                 .input_height = size_along(kHeightAxis),
                 .channels = size_along(kChannelAxis),
                 .rows = &resampled_axes_.front(),
                 .columns = &resampled_axes_.back()};
  resampled_axes_.front().reset(height, 1);
  resampled_axes_.back().reset(width, 1);
  dtype_ = DType::kFloat32;
  shape_[axis_of(kHeightAxis)] = height;
  shape_[axis_of(kWidthAxis)] = width;
}

void Picture::map(DType dtype, int64_t channels, PixelMap function, const Chain* chain) {
  last_chain_ = chain;
  (resampler_ == Resampler::kNone ? early_maps_ : late_maps_).push_back(std::move(function));
  dtype_ = dtype;
  shape_[axis_of(kChannelAxis)] = channels;
}

void Picture::cast_to_float() {
  if (dtype_ == DType::kFloat32) return;
  const Loop cast = find_cast(dtype_, DType::kFloat32);
  map(DType::kFloat32, size_along(kChannelAxis), [cast](const Tensor& in, Slot& out) {
    const std::array<const void*, 1> operands = {in.data()};
    cast(operands.data(), out.allocate(DType::kFloat32, in.shape()).mutable_data(), in.size());
  });
}

Rows& Picture::open_rows() {
  const bool only_runs_a_chain =
      resampler_ == Resampler::kNone && early_maps_.size() == 1 && last_chain_ && !fill_;
  if (only_runs_a_chain && picked_.open(*source_, axes_, early_maps_[0], *last_chain_)) {
    return picked_;
  }
  Rows* rows = &early_;
  if (resampler_ == Resampler::kBilinear) {
    bilinear_.open(resampling_, axes_[kWidthAxis]);
    rows = &bilinear_;
  } else if (resampler_ == Resampler::kArea) {
    area_.open(resampling_, axes_[kWidthAxis]);
    rows = &area_;
  } else if (resampler_ == Resampler::kFiltered) {
    filtered_.open(resampling_, axes_[kWidthAxis]);
    rows = &filtered_;
  }
  gathered_.open(*source_, axes_, fill_);
  early_.open(gathered_, early_maps_);
  late_.open(*rows, late_maps_);
  return late_;
}

void Picture::render(Slot& out) {
  Tensor& result = out.allocate(dtype_, shape_);
  if (result.size() > 0) {
    Rows& rows = open_rows();
    const int64_t row_size = size_along(kWidthAxis) * size_along(kChannelAxis);
    const int64_t num_rows = result.size() / row_size;
    const int64_t band_rows =
        &rows == &picked_
            ? num_rows
            : kRowsAtOnce * std::max<int64_t>(1, kBandValues / kRowsAtOnce / row_size);
    Slot band;
    for (int64_t first = 0; first < num_rows; first += band_rows) {
      const int64_t count = std::min(band_rows, num_rows - first);
      band.reserve(result, {count * row_size}, count * row_size, first * row_size);
      rows.read(first, count, band);
    }
  }
  settled_ = {};
}

}  // namespace feedline::imaging
