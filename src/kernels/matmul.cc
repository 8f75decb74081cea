// The lanes of a vector are columns of the result, so their number never changes a sum's order.

#include "kernels/matmul.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kMostLanes = 16;

// Writes the first `width` lanes. `room` values may be written, if that is quicker.
template <class D, class V, class T>
HWY_INLINE void store_sums(D d, V sums, int64_t width, int64_t room, T* out) {
  if constexpr (std::is_floating_point_v<T>) {
    // Of two NaNs, an addition keeps whichever the compiler happened to put first.
    const V nan = hn::Set(d, std::numeric_limits<T>::quiet_NaN());
    sums = hn::IfThenElse(hn::Eq(sums, sums), sums, nan);
  }
  if (room >= static_cast<int64_t>(hn::Lanes(d))) {
    hn::StoreU(sums, d, out);
    return;
  }
  std::array<T, kMostLanes> lanes;
  hn::StoreU(sums, d, lanes.data());
  std::copy_n(lanes.begin(), width, out);
}

// `panel` holds one vector for each row of b. Four rows of `a` at a time share its loads, and hide
// the latency of one another's additions.
template <class D, class T>
HWY_INLINE void multiply_panel(D d, const T* a, const T* panel, const ProductExtent& extent,
                               int64_t width, T* out) {
  const auto [rows, depth, columns] = extent;
  for (int64_t row = 0; row < rows; row += 4) {
    // At the end, the last row stands in for those that are missing.
    const int64_t last = rows - 1;
    const std::array at = {row, std::min(row + 1, last), std::min(row + 2, last),
                           std::min(row + 3, last)};
    auto sums0 = hn::Zero(d);
    auto sums1 = sums0;
    auto sums2 = sums0;
    auto sums3 = sums0;
    for (int64_t k = 0; k < depth; ++k) {
      const auto b = hn::LoadU(d, panel + (k * hn::Lanes(d)));
      sums0 = hn::Add(sums0, hn::Mul(hn::Set(d, a[(at[0] * depth) + k]), b));
      sums1 = hn::Add(sums1, hn::Mul(hn::Set(d, a[(at[1] * depth) + k]), b));
      sums2 = hn::Add(sums2, hn::Mul(hn::Set(d, a[(at[2] * depth) + k]), b));
      sums3 = hn::Add(sums3, hn::Mul(hn::Set(d, a[(at[3] * depth) + k]), b));
    }
    // With only one panel, what spills past a row is overwritten by the rows that follow.
    const int64_t room = width == columns ? (rows - at[3]) * columns : width;
    store_sums(d, sums0, width, room, out + (at[0] * columns));
    store_sums(d, sums1, width, room, out + (at[1] * columns));
    store_sums(d, sums2, width, room, out + (at[2] * columns));
    store_sums(d, sums3, width, room, out + (at[3] * columns));
  }
}

template <class T>
void multiply_matrices(const void* a, const void* b, const ProductExtent& extent, void* out) {
  const hn::CappedTag<T, kMostLanes> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  std::vector<T> panel(extent.depth * lanes);
  for (int64_t first = 0; first < extent.columns; first += lanes) {
    const int64_t width = std::min(lanes, extent.columns - first);
    for (int64_t k = 0; k < extent.depth; ++k) {
      std::copy_n(static_cast<const T*>(b) + (k * extent.columns) + first, width,
                  panel.data() + (k * lanes));
    }
    multiply_panel(d, static_cast<const T*>(a), panel.data(), extent, width,
                   static_cast<T*>(out) + first);
  }
}

MatmulLoop choose_matmul(DType dtype) {
  if (dtype == DType::kFloat32) return multiply_matrices<float>;
  if (dtype == DType::kFloat64) return multiply_matrices<double>;
  if (!is_integer(dtype) || size_of(dtype) < 4) return nullptr;
  return size_of(dtype) == 4 ? multiply_matrices<uint32_t> : multiply_matrices<uint64_t>;
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_matmul);

MatmulLoop find_matmul(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_matmul)(dtype); }

}  // namespace feedline
#endif
