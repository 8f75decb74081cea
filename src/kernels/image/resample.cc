#include "kernels/image/resample.h"

#include <algorithm>

namespace feedline::imaging {
namespace {

struct RowPlace {
  int64_t first_input_row;  // Of its image.
  int64_t position;         // Among the output rows of an image.
};

RowPlace place_of(const Resampling& job, int64_t row) {
  const int64_t height = job.rows->size();
  const int64_t image = row < height ? 0 : row / height;
  return {image * job.input_height, (*job.rows)[row - (image * height)]};
}

std::span<float> allocate_rows(const Resampling& job, int64_t count, Slot& out) {
  return out.allocate(DType::kFloat32, {count, job.columns->size(), job.channels})
      .mutable_values<float>();
}

}  // namespace

void BilinearRows::open(const Resampling& job, AxisMap& input_columns) {
  job_ = job;
  const int64_t width = job.columns->size();
  neighbours_.resize(2 * width);
  fractions_.resize(width * job.channels);
  for (int64_t x = 0; x < width; ++x) {
    const Lerp& lerp = across[(*job.columns)[x]];
    neighbours_[x] = lerp.low;
    neighbours_[width + x] = lerp.high;
    std::fill_n(&fractions_[x * job.channels], job.channels, lerp.t);
  }
  input_columns.pick(neighbours_);
  for (Line& cached : lines_) {
    cached.row = -1;
    cached.values.resize(fractions_.size());
  }
}

const float* BilinearRows::line(int64_t row, int64_t keep) {
  for (const Line& cached : lines_) {
    if (cached.row == row) return cached.values.data();
  }
  Line& oldest = lines_[lines_[0].row == keep ? 1 : 0];
  job_.input->read(row, 1, pairs_);
  lerp_pairs(job_.dtype, pairs_.value().data(), fractions_, oldest.values.data());
  oldest.row = row;
  return oldest.values.data();
}

void BilinearRows::read(int64_t first, int64_t count, Slot& out) {
  const std::span<float> values = allocate_rows(job_, count, out);
  for (int64_t i = 0; i < count; ++i) {
    const auto [base, position] = place_of(job_, first + i);
    const Lerp& lerp = down[position];
    const float* top = line(base + lerp.low, base + lerp.high);
    const float* bottom = line(base + lerp.high, base + lerp.low);
    lerp_rows(top, bottom, lerp.t, values.subspan(i * fractions_.size(), fractions_.size()));
  }
}

void FilteredRows::open(const Resampling& job, AxisMap& input_columns) {
  job_ = job;
  windows_.clear();
  int64_t begin = input_columns.size();
  int64_t end = 0;
  for (int64_t x = 0; x < job.columns->size(); ++x) {
    const Window& window = windows_.emplace_back(across.windows[(*job.columns)[x]]);
    begin = std::min(begin, window.first);
    end = std::max(end, window.first + window.count);
  }
  for (Window& window : windows_) window.first -= begin;
  input_columns.stride(begin, end - begin, 1);
  line_size_ = (end - begin) * job.channels;
  filtered_.resize((kRowsAtOnce * line_size_) + kColumnSlack);

  lines_.resize(std::ranges::max(down.windows, {}, &Window::count).count);
  for (Line& cached : lines_) cached.row = -1;
}

const std::byte* FilteredRows::line(int64_t row) {
  if (const std::byte* found = job_.input->find(row)) return found;
  Line& cached = lines_[row % lines_.size()];
  if (std::exchange(cached.row, row) != row) job_.input->read(row, 1, cached.values);
  return cached.values.value().data();
}

void FilteredRows::filter_down(int64_t row, std::span<float> out) {
  const auto [base, position] = place_of(job_, row);
  const Window& window = down.windows[position];
  window_lines_.resize(window.count);
  for (int64_t tap = 0; tap < window.count; ++tap) {
    window_lines_[tap] = line(base + window.first + tap);
  }
  weigh_rows(job_.dtype, window_lines_, &down.weights[window.weights], out);
}

void FilteredRows::read(int64_t first, int64_t count, Slot& out) {
  const std::span<float> values = allocate_rows(job_, count, out);
  const size_t row_size = values.size() / count;
  for (int64_t start = 0; start < count; start += kRowsAtOnce) {
    std::array<const float*, kRowsAtOnce> from{};
    std::array<float*, kRowsAtOnce> to{};
    for (int64_t i = 0; i < std::ssize(from); ++i) {
      // A short group makes its last row again.
      const int64_t used = std::min(i, count - start - 1);
      const std::span<float> sums = std::span(filtered_).subspan(used * line_size_, line_size_);
      if (used == i) filter_down(first + start + i, sums);
      from[i] = sums.data();
      to[i] = &values[(start + used) * row_size];
    }
    weigh_columns(from, job_.channels, windows_, across.weights.data(), to);
  }
}

}  // namespace feedline::imaging
