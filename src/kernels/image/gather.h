#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/image/axis_map.h"
#include "kernels/image/row_loops.h"
#include "kernels/image/rows.h"

namespace feedline::imaging {

enum ImageAxis : uint8_t { kBatchAxis, kHeightAxis, kWidthAxis, kChannelAxis };
using AxisMaps = std::array<AxisMap, 4>;

// Rows are numbered through all the images of a batch. Negative for a row of padding.
inline int64_t offset_of_row(const AxisMaps& axes, int64_t row) {
  const AxisMap& rows = axes[kHeightAxis];
  const int64_t image = row < rows.size() ? 0 : row / rows.size();
  return axes[kBatchAxis][image] + rows[row - (image * rows.size())];
}

// The processor does not foresee the rows of a crop, least of all if they are read backwards.
// This must be inlined: g++ drops a call that does nothing but prefetch.
inline constexpr int64_t kRowsAhead = 4;
[[gnu::always_inline]] inline void prefetch_row(const void* start, int64_t size) {
  constexpr int64_t kCacheLine = 64;
  for (int64_t i = 0; i < size; i += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(start) + i);
  }
}

// The indexed copy: value (n, y, x, c) is source[axes[0][n] + axes[1][y] + axes[2][x] +
// axes[3][c]]. Every line has the same pattern, which is worked out once, as byte shuffles and
// runs.
class GatheredRows final : public Rows {
 public:
  // No axis may be empty. `fill` is the scalar that padding takes, if there is any.
  // The arguments must outlive the reads.
  void open(const Tensor& source, const AxisMaps& axes, const Tensor& fill);

  void read(int64_t first, int64_t count, Slot& out) override;
  const std::byte* find(int64_t row) const override;

 private:
  // In bytes, within a line.
  struct Run {
    int64_t from;
    int64_t to;
    int64_t size;
  };

  void add_pixel(int64_t offset);
  void add_run(int64_t offset, int64_t values);
  void pack_short_runs();
  std::span<const std::byte> dense_source_of(int64_t row) const;
  void copy_line(int64_t offset, std::byte* to) const;
  void pad(std::byte* to, int64_t size) const;

  const Tensor* source_ = nullptr;
  const AxisMaps* axes_ = nullptr;
  const Tensor* fill_ = nullptr;
  int64_t value_size_ = 0;
  // A line is a row, or if pixels are long (as when channels come first) a pixel.
  bool line_is_pixel_ = false;
  int64_t line_size_ = 0;
  // The bytes that a line reads, counted from its offset.
  int64_t source_begin_ = 0;
  int64_t source_end_ = 0;
  std::vector<ByteShuffle> shuffles_;
  std::vector<Run> runs_;
  std::vector<Run> padding_;
};

}  // namespace feedline::imaging
