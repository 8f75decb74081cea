#include "kernels/image/area.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

namespace feedline::imaging {

void AreaRows::plan(int64_t input_height, int64_t input_width, int64_t height, int64_t width) {
  const float tall = find_coverage(input_height, height, down_);
  const float wide = find_coverage(input_width, width, across_);
  inverse_area_ = 1 / (tall * wide);
}

void AreaRows::open(const Resampling& job, AxisMap& input_columns) {
  job_ = job;
  const int64_t covered = narrow_to_windows(across_, *job.columns, input_columns, windows_);
  input_size_ = input_columns.size() * job.channels;
  covered_size_ = covered * job.channels;
  floats_.assign((kRowsAtOnce * covered_size_) + kColumnSlack, 0);
  lines_.resize(kRowsAtOnce * windows_.size() * job.channels);
  group_start_ = -1;
}

void AreaRows::load_row(int64_t row, float* to) {
  const std::byte* input = job_.input->find(row);
  if (!input) {
    job_.input->read(row, 1, input_row_);
    input = input_row_.value().data();
  }
  constexpr float kWhole = 1;
  weigh_rows(job_.dtype, std::span(&input, 1), &kWhole, std::span(to, input_size_));
  for (int64_t i = input_size_; i < covered_size_; ++i) to[i] = to[i - job_.channels];
}

const float* AreaRows::line(int64_t base, int64_t y) {
  constexpr auto kGroup = static_cast<int64_t>(kRowsAtOnce);
  const int64_t line_size = std::ssize(lines_) / kGroup;
  const int64_t start = y - (y % kGroup);
  if (group_start_ != base + start) {
    std::array<const float*, kRowsAtOnce> from{};
    std::array<float*, kRowsAtOnce> to{};
    for (int64_t i = 0; i < kGroup; ++i) {
      float* row = &floats_[i * covered_size_];
      if (start + i < job_.input_height) load_row(base + start + i, row);
      from[i] = row;
      to[i] = &lines_[i * line_size];
    }
    weigh_columns(from, job_.channels, windows_, across_.weights.data(), to);
    group_start_ = base + start;
  }
  return &lines_[(y - start) * line_size];
}

void AreaRows::read(int64_t first, int64_t count, Slot& out) {
  const std::span<float> values = job_.allocate_rows(count, out);
  const size_t row_size = values.size() / count;
  std::ranges::fill(values, 0.0F);
  for (int64_t i = 0; i < count; ++i) {
    const auto [base, position] = job_.place_of(first + i);
    const Window& window = down_.windows[position];
    float* sums = &values[i * row_size];
    for (int64_t tap = 0; tap < window.count; ++tap) {
      const float* row = line(base, std::min(window.first + tap, job_.input_height - 1));
      const float weight = down_.weights[window.weights + tap];
      for (size_t x = 0; x < row_size; ++x) sums[x] += row[x] * weight;
    }
  }
  const float scale = inverse_area_;
  for (float& value : values) {
    const float mean = value * scale;
    // Which of two NaNs a sum keeps depends on the order that the compiler gave its operands.
    value = std::isnan(mean) ? std::numeric_limits<float>::quiet_NaN() : mean;
  }
}

}  // namespace feedline::imaging
