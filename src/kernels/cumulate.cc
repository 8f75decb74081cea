#include "kernels/cumulate.h"

#include <algorithm>
#include <array>

#include "base/dtypes.h"
#include "base/shapes.h"

namespace feedline {
namespace {

// Runs down `rows` rows that are `step` values apart, for a block of columns at a time.
template <class T>
void cumulate_columns(const T* in, int64_t rows, int64_t columns, int64_t step, Cumulation how,
                      T* out) {
  using Total = std::conditional_t<Integer<T>, uint64_t, double>;
  constexpr int64_t kBlock = 64;
  std::array<Total, kBlock> totals;
  for (int64_t start = 0; start < columns; start += kBlock) {
    const int64_t width = std::min(kBlock, columns - start);
    std::fill_n(totals.begin(), width, how.multiplies ? 1 : 0);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t j = 0; j < width; ++j) {
        const int64_t at = (row * step) + start + j;
        const Total before = totals[j];
        totals[j] = how.multiplies ? before * in[at] : before + in[at];
        out[at] = static_cast<T>(how.exclusive ? before : totals[j]);
      }
    }
  }
}

}  // namespace

void cumulate(const Tensor& in, int axis, Cumulation how, Tensor& out) {
  const int64_t rows = in.shape()[axis];
  const int64_t columns = product_of(in.shape(), axis + 1, in.shape().rank());
  visit_dtype(in.dtype(), [&]<class T>() {
    if constexpr (Number<T>) {
      for (int64_t block = 0; block < in.size(); block += rows * columns) {
        const int64_t first = block + (how.reverse ? (rows - 1) * columns : 0);
        cumulate_columns(in.data<T>() + first, rows, columns, how.reverse ? -columns : columns, how,
                         out.mutable_data<T>() + first);
      }
    }
  });
}

}  // namespace feedline
