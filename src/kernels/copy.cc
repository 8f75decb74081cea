#include "kernels/copy.h"

#include <algorithm>
#include <cstring>

#include "base/tensors.h"

namespace feedline {
namespace {

struct Axis {
  int64_t count;
  int64_t from_step;  // In bytes.
  int64_t to_step;
};

// A copy, as nested loops around a contiguous run of bytes.
struct CopyPlan {
  std::array<Axis, Shape::kMaxRank + 1> axes;  // Innermost first.
  int depth = 0;
  int64_t run = 0;
  bool strings = false;
};

CopyPlan plan_copy(const Shape& box, DType dtype, const Strides& from, const Strides& to) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  CopyPlan plan;
  plan.run = width;
  plan.strings = dtype == DType::kString;
  for (int i = box.rank() - 1; i >= 0; --i) {
    if (box[i] == 1) continue;
    const Axis axis{box[i], from.steps[i] * width, to.steps[i] * width};
    if (plan.depth == 0 && axis.from_step == plan.run && axis.to_step == plan.run) {
      plan.run *= axis.count;
      continue;
    }
    if (plan.depth > 0) {
      Axis& inner = plan.axes[plan.depth - 1];
      if (axis.from_step == inner.count * inner.from_step &&
          axis.to_step == inner.count * inner.to_step) {
        inner.count *= axis.count;
        continue;
      }
    }
    plan.axes[plan.depth++] = axis;
  }
  if (plan.depth == 0) plan.axes[plan.depth++] = {1, 0, 0};
  // Spreading a value over a few channels would make the innermost loop too short to pay.
  const Axis first = plan.axes[0];
  if (plan.depth > 1 && first.from_step == 0 && first.count * plan.run <= 16 &&
      plan.axes[1].count > first.count) {
    std::swap(plan.axes[0], plan.axes[1]);
  }
  return plan;
}

// A constant size lets the compiler replace memcpy with moves, and a constant reversal with
// shuffles of whole vectors.
template <int64_t kRun>
void copy_runs(const Axis& axis, const std::byte* __restrict from, std::byte* __restrict to) {
  const auto [count, from_step, to_step] = axis;
  if (from_step == -kRun && to_step == kRun) {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + (i * kRun), from - (i * kRun), kRun);
  } else {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + (i * to_step), from + (i * from_step), kRun);
  }
}

void copy_innermost(const CopyPlan& plan, const std::byte* from, std::byte* to) {
  const Axis axis = plan.axes[0];
  // clang-format off
  switch (plan.run) {
    case 1:  copy_runs<1>(axis, from, to); return;
    case 2:  copy_runs<2>(axis, from, to); return;
    case 3:  copy_runs<3>(axis, from, to); return;
    case 4:  copy_runs<4>(axis, from, to); return;
    case 8:  copy_runs<8>(axis, from, to); return;
    case 12: copy_runs<12>(axis, from, to); return;
    default: break;
  }
  // clang-format on
  const DType unit = plan.strings ? DType::kString : DType::kUInt8;
  const int64_t units = plan.run / static_cast<int64_t>(size_of(unit));
  for (int64_t i = 0; i < axis.count; ++i) {
    copy_values(unit, to + (i * axis.to_step), from + (i * axis.from_step), units);
  }
}

void copy_level(const CopyPlan& plan, int level, const std::byte* from, std::byte* to) {
  if (level == 0) {
    copy_innermost(plan, from, to);
    return;
  }
  const Axis& axis = plan.axes[level];
  for (int64_t i = 0; i < axis.count; ++i) {
    copy_level(plan, level - 1, from + (i * axis.from_step), to + (i * axis.to_step));
  }
}

}  // namespace

Strides Strides::row_major(const Shape& shape) {
  Strides strides;
  int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides.steps[axis] = step;
    step *= shape[axis];
  }
  return strides;
}

void copy_box(const Shape& box, const Tensor& from, const Strides& from_strides, Tensor& to,
              const Strides& to_strides) {
  if (std::ranges::find(box, 0) != box.end()) return;
  const CopyPlan plan = plan_copy(box, from.dtype(), from_strides, to_strides);
  const size_t width = size_of(from.dtype());
  copy_level(plan, plan.depth - 1, from.data() + (from_strides.offset * width),
             to.mutable_data() + (to_strides.offset * width));
}

void fill_repeating(const Tensor& pattern, Tensor& out) {
  const size_t width = size_of(out.dtype());
  int64_t filled = std::min(pattern.size(), out.size());
  copy_values(out.dtype(), out.mutable_data(), pattern.data(), filled);
  // Doubling stops once the source is a few pages, so that it stays in cache.
  for (int64_t block = filled; filled < out.size();) {
    const int64_t count = std::min(block, out.size() - filled);
    copy_values(out.dtype(), out.mutable_data() + (filled * width), out.data(), count);
    filled += count;
    if (block * width < 8192) block = filled;
  }
}

void fill_zeros(Tensor& out) {
  if (out.dtype() == DType::kString) {
    std::ranges::fill(out.mutable_values<Bytes>(), Bytes());
  } else {
    std::memset(out.mutable_data(), 0, out.byte_size());
  }
}

void broadcast_into(const Tensor& in, Tensor& out) {
  const Strides own = Strides::row_major(in.shape());
  const int added = out.shape().rank() - in.shape().rank();
  Strides from;
  for (int axis = 0; axis < in.shape().rank(); ++axis) {
    if (in.shape()[axis] != 1) from.steps[added + axis] = own.steps[axis];
  }
  copy_box(out.shape(), in, from, out, Strides::row_major(out.shape()));
}

void transpose_into(const Tensor& in, std::span<const int> order, Tensor& out) {
  const Strides own = Strides::row_major(in.shape());
  Strides from;
  for (size_t axis = 0; axis < order.size(); ++axis) from.steps[axis] = own.steps[order[axis]];
  copy_box(out.shape(), in, from, out, Strides::row_major(out.shape()));
}

void tile_into(const Tensor& in, Tensor& out) {
  if (out.size() == 0) return;
  const Strides whole = Strides::row_major(out.shape());
  Shape filled = in.shape();
  copy_box(filled, in, Strides::row_major(filled), out, whole);
  for (int axis = filled.rank() - 1; axis >= 0; --axis) {
    while (filled[axis] < out.shape()[axis]) {
      Shape box = filled;
      box[axis] = std::min(filled[axis], out.shape()[axis] - filled[axis]);
      Strides to = whole;
      to.offset = filled[axis] * whole.steps[axis];
      copy_box(box, out, whole, out, to);
      filled[axis] += box[axis];
    }
  }
}

void pad_into(const Tensor& in, const Shape& corner, Padding mode, const Tensor& constant,
              Tensor& out) {
  if (mode == Padding::kConstant) fill_repeating(constant, out);
  Shape filled = in.shape();
  Strides region = Strides::row_major(out.shape());
  for (int axis = 0; axis < filled.rank(); ++axis)
    region.offset += corner[axis] * region.steps[axis];
  copy_box(filled, in, Strides::row_major(filled), out, region);
  if (mode == Padding::kConstant) return;

  // Mirrors the filled region outwards, one axis at a time.
  const int64_t skipped_edge = mode == Padding::kReflect ? 1 : 0;
  for (int axis = filled.rank() - 1; axis >= 0; --axis) {
    const int64_t step = region.steps[axis];
    const auto mirror = [&](int64_t count, int64_t first_read, int64_t first_written) {
      Shape box = filled;
      box[axis] = count;
      Strides from = region;
      from.offset += first_read * step;
      from.steps[axis] = -step;
      Strides to = region;
      to.offset += first_written * step;
      copy_box(box, out, from, out, to);
    };
    const int64_t before = corner[axis];
    const int64_t size = filled[axis];
    mirror(before, before - 1 + skipped_edge, -before);
    mirror(out.shape()[axis] - before - size, size - 1 - skipped_edge, size);
    region.offset -= before * step;
    filled[axis] = out.shape()[axis];
  }
}

}  // namespace feedline
