#pragma once

#include <cstdint>
#include <vector>

#include "kernels/image/resample.h"

namespace feedline::imaging {

// Sums across, then down, and divides by the area last, as TensorFlow does. Over a large area, any
// other order of float32 sums drifts from its results by more than a thousandth of a level.
// FilteredRows is three times as fast, so it takes the small areas.
class AreaRows final : public Rows {
 public:
  // Whether an output spans enough rows and columns for the order of its sums to show.
  static bool is_needed(int64_t input_height, int64_t input_width, int64_t height, int64_t width) {
    return (input_height / height) + (input_width / width) > 32;
  }

  // To be called before open(), with the sizes of the whole input and output.
  void plan(int64_t input_height, int64_t input_width, int64_t height, int64_t width);

  // Narrows `input_columns` to those that the wanted columns need.
  void open(const Resampling& job, AxisMap& input_columns);

  void read(int64_t first, int64_t count, Slot& out) override;

 private:
  // Row `y` of the image that starts at input row `base`, summed across.
  const float* line(int64_t base, int64_t y);
  void load_row(int64_t row, float* to);

  Taps down_;
  Taps across_;
  float inverse_area_ = 1;

  Resampling job_;
  std::vector<Window> windows_;
  int64_t input_size_ = 0;    // The values of a row that the input has.
  int64_t covered_size_ = 0;  // Those that the windows cover, which may be more.
  Slot input_row_;

  // A group of kRowsAtOnce input rows, as floats and then summed across.
  int64_t group_start_ = -1;
  std::vector<float> floats_;
  std::vector<float> lines_;
};

}  // namespace feedline::imaging
