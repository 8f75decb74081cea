#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/image/axis_map.h"
#include "kernels/image/rows.h"
#include "kernels/image/taps.h"

// Resized rows, in float32. An output pixel has the same bytes whichever others are asked for.
namespace feedline::imaging {

// What a resampler reads, and which of its output rows and columns are wanted, in what order.
struct Resampling {
  Rows* input = nullptr;
  DType dtype = DType::kUInt8;  // Or float32.
  int64_t input_height = 0;
  int64_t channels = 0;
  const AxisMap* rows = nullptr;
  const AxisMap* columns = nullptr;

  struct RowPlace {
    int64_t first_input_row;  // Of its image.
    int64_t position;         // Among the output rows of an image.
  };

  RowPlace place_of(int64_t row) const;
  std::span<float> allocate_rows(int64_t count, Slot& out) const;
};

// Gives `windows` those of the `wanted` columns, counted from the first input that any of them
// covers, and narrows `input_columns` to match. Returns how many columns they span.
int64_t narrow_to_windows(const Taps& across, const AxisMap& wanted, AxisMap& input_columns,
                          std::vector<Window>& windows);

struct CachedLine {
  int64_t row = -1;
  Slot values;
};

// Interpolates across and then down, as TensorFlow does, to the same bytes.
class BilinearRows final : public Rows {
 public:
  // To be filled before open(), with an entry for every output row and column.
  std::vector<Lerp> down;
  std::vector<Lerp> across;

  // Changes `input_columns` to what the input has to give. Bytes that are not shrunk much are read
  // in place. Otherwise that is the left neighbour of every wanted column, and then the right ones.
  void open(const Resampling& job, AxisMap& input_columns);

  void read(int64_t first, int64_t count, Slot& out) override;

 private:
  bool plan_byte_lerps(AxisMap& input_columns);

  // An input row, interpolated across. Row `keep` stays in the cache.
  const float* line(int64_t row, int64_t keep);

  Resampling job_;
  std::vector<int64_t> neighbours_;
  std::vector<float> fractions_;   // For each value of a row.
  std::vector<ByteLerps> blocks_;  // Empty unless bytes are read in place.
  std::array<CachedLine, 2> lines_;
  Slot input_row_;
};

// Filters down and then across.
class FilteredRows final : public Rows {
 public:
  // To be filled before open().
  Taps down;
  Taps across;

  // Narrows `input_columns` to those that the wanted columns need.
  void open(const Resampling& job, AxisMap& input_columns);

  void read(int64_t first, int64_t count, Slot& out) override;

 private:
  const std::byte* line(int64_t row);
  void filter_down(int64_t row, std::span<float> out);

  Resampling job_;
  int64_t line_size_ = 0;
  std::vector<Window> windows_;
  std::vector<CachedLine> lines_;  // A ring as long as the tallest window.
  std::vector<const std::byte*> window_lines_;
  Tensor filtered_;  // kRowsAtOnce rows, filtered down but not yet across.
};

}  // namespace feedline::imaging
