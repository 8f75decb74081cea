#include "kernels/reduce.h"

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "base/dtypes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class T, bool kAverage>
struct Sum {
  using Total = std::conditional_t<Integer<T>, uint64_t, double>;  // Integers wrap around.
  static constexpr Total kStart = 0;

  static HWY_INLINE Total combine(Total a, Total b) { return a + b; }
  static HWY_INLINE T finish(Total total, int64_t count) {
    // Of two NaNs, an addition keeps whichever the compiler happened to put first.
    if (is_nan(total)) return std::numeric_limits<T>::quiet_NaN();
    if constexpr (!kAverage) {
      return static_cast<T>(total);
    } else if constexpr (Integer<T>) {
      using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
      return count == 0 ? T{0}
                        : static_cast<T>(static_cast<Wide>(total) / static_cast<Wide>(count));
    } else {
      return static_cast<T>(total / static_cast<double>(count));
    }
  }
};

template <class T>
struct Product : Sum<T, false> {
  using Total = typename Sum<T, false>::Total;
  static constexpr Total kStart = 1;

  static HWY_INLINE Total combine(Total a, Total b) { return a * b; }
};

template <class T, bool kGreatest>
struct Extreme {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static constexpr T kMost = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kStart = kGreatest ? kLeast : kMost;

  static HWY_INLINE bool beats(T b, T a) { return (kGreatest ? b > a : b < a) || is_nan(b); }
  static HWY_INLINE T combine(T a, T b) { return beats(b, a) ? b : a; }
  static HWY_INLINE T finish(T total, int64_t /*count*/) { return total; }
};

// For floats the number of partial totals fixes the order, whatever the width of the vectors.
template <class Op, class T>
HWY_INLINE T reduce_run(const T* values, int64_t count) {
  typename Op::Total total = Op::kStart;
  int64_t i = 0;
  if constexpr (std::is_floating_point_v<T>) {
    constexpr int64_t kPartials = 32;
    if (count >= kPartials) {
      std::array<typename Op::Total, kPartials> partials;
      partials.fill(Op::kStart);
      for (; i + kPartials <= count; i += kPartials) {
#pragma GCC unroll 1
        for (int64_t j = 0; j < kPartials; ++j)
          partials[j] = Op::combine(partials[j], values[i + j]);
      }
      for (const auto partial : partials) total = Op::combine(total, partial);
    }
  }
  for (; i < count; ++i) total = Op::combine(total, values[i]);
  return Op::finish(total, count);
}

template <class Op, class T>
HWY_INLINE void reduce_columns(const T* values, int64_t rows, int64_t columns, T* out) {
  constexpr int64_t kBlock = 256;
  std::array<typename Op::Total, kBlock> totals;
  for (int64_t start = 0; start < columns; start += kBlock) {
    const int64_t width = std::min(kBlock, columns - start);
    std::fill_n(totals.begin(), width, Op::kStart);
    for (int64_t row = 0; row < rows; ++row) {
      const T* line = values + (row * columns) + start;
      for (int64_t j = 0; j < width; ++j) totals[j] = Op::combine(totals[j], line[j]);
    }
    for (int64_t j = 0; j < width; ++j) out[start + j] = Op::finish(totals[j], rows);
  }
}

template <class Op, class T>
void reduce(const void* in, const ReducedExtent& extent, void* out) {
  const auto [outer, reduced, inner] = extent;
  for (int64_t i = 0; i < outer; ++i) {
    const T* values = static_cast<const T*>(in) + (i * reduced * inner);
    T* results = static_cast<T*>(out) + (i * inner);
    if (inner == 1) {
      *results = reduce_run<Op>(values, reduced);
    } else {
      reduce_columns<Op>(values, reduced, inner, results);
    }
  }
}

template <class Op, class T>
void locate(const void* in, const ReducedExtent& extent, void* out) {
  const auto [outer, reduced, inner] = extent;
  for (int64_t i = 0; i < outer * inner; ++i) {
    const T* values = static_cast<const T*>(in) + (i / inner * reduced * inner) + (i % inner);
    int64_t best = 0;
    for (int64_t j = 1; j < reduced && !is_nan(values[best * inner]); ++j) {
      if (Op::beats(values[j * inner], values[best * inner])) best = j;
    }
    static_cast<int64_t*>(out)[i] = best;
  }
}

template <class T>
ReduceLoop reduction_for(Reduction reduction) {
  if constexpr (Number<T>) {
    if (reduction == Reduction::kSum) return reduce<Sum<T, false>, T>;
    if (reduction == Reduction::kMean) return reduce<Sum<T, true>, T>;
    if (reduction == Reduction::kProduct) return reduce<Product<T>, T>;
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (reduction == Reduction::kMin) return reduce<Extreme<T, false>, T>;
    if (reduction == Reduction::kMax) return reduce<Extreme<T, true>, T>;
    if (reduction == Reduction::kArgMin) return locate<Extreme<T, false>, T>;
    if (reduction == Reduction::kArgMax) return locate<Extreme<T, true>, T>;
  }
  return nullptr;
}

ReduceLoop choose_reduction(Reduction reduction, DType dtype) {
  return visit_dtype(dtype, [&]<class T>() { return reduction_for<T>(reduction); });
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(choose_reduction);

ReduceLoop find_reduction(Reduction reduction, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_reduction)(reduction, dtype);
}

}  // namespace feedline
#endif
