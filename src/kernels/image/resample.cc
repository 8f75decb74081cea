#include "kernels/image/resample.h"

#include <algorithm>

#include "base/buffer.h"
#include "kernels/copy.h"

namespace feedline::imaging {

Resampling::RowPlace Resampling::place_of(int64_t row) const {
  const int64_t height = rows->size();
  const int64_t image = row < height ? 0 : row / height;
  return {image * input_height, (*rows)[row - (image * height)]};
}

std::span<float> Resampling::allocate_rows(int64_t count, Slot& out) const {
  return out.allocate(DType::kFloat32, {count, columns->size(), channels}).mutable_values<float>();
}

int64_t narrow_to_windows(const Taps& across, const AxisMap& wanted, AxisMap& input_columns,
                          std::vector<Window>& windows) {
  windows.clear();
  int64_t begin = input_columns.size();
  int64_t end = 0;
  for (int64_t x = 0; x < wanted.size(); ++x) {
    const Window& window = windows.emplace_back(across.windows[wanted[x]]);
    begin = std::min(begin, window.first);
    end = std::max(end, window.first + window.count);
  }
  for (Window& window : windows) window.first -= begin;
  input_columns.stride(begin, std::min(end, input_columns.size()) - begin, 1);
  return end - begin;
}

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
  if (job.dtype != DType::kUInt8 || !plan_byte_lerps(input_columns)) {
    blocks_.clear();
    input_columns.pick(neighbours_);
  }
  for (CachedLine& cached : lines_) cached.row = -1;
}

bool BilinearRows::plan_byte_lerps(AxisMap& input_columns) {
  constexpr int64_t kWindow = 16;
  const auto [first, last] = std::ranges::minmax(neighbours_);
  const int64_t row_size = (last + 1 - first) * job_.channels;
  if (row_size < kWindow) return false;
  const int64_t width = job_.columns->size();
  blocks_.resize((fractions_.size() + ByteLerps::kValues - 1) / ByteLerps::kValues);
  int64_t x = 0;
  int64_t channel = 0;
  for (ByteLerps& block : blocks_) {
    for (int64_t start = 0; start < ByteLerps::kValues; start += ByteLerps::kGroup) {
      std::array<int64_t, 2 * ByteLerps::kGroup> places{};
      for (int64_t i = 0; i < ByteLerps::kGroup; ++i) {
        places[2 * i] = ((neighbours_[x] - first) * job_.channels) + channel;
        places[(2 * i) + 1] = ((neighbours_[width + x] - first) * job_.channels) + channel;
        block.t[start + i] = fractions_[x * job_.channels];
        // The last block is filled up from the last pixel.
        if (++channel < job_.channels) continue;
        channel = 0;
        x = std::min(x + 1, width - 1);
      }
      const int64_t from = std::min(std::ranges::min(places), row_size - kWindow);
      if (std::ranges::max(places) >= from + kWindow) return false;
      block.from[start / ByteLerps::kGroup] = from;
      for (size_t i = 0; i < places.size(); ++i) {
        block.pattern[(4 * start) + (2 * i)] = static_cast<uint8_t>(places[i] - from);
        block.pattern[(4 * start) + (2 * i) + 1] = ByteLerps::kZero;
      }
    }
  }
  input_columns.stride(first, last + 1 - first, 1);
  return true;
}

const float* BilinearRows::line(int64_t row, int64_t keep) {
  for (const CachedLine& cached : lines_) {
    if (cached.row == row) return cached.values.value().data<float>();
  }
  CachedLine& oldest = lines_[lines_[0].row == keep ? 1 : 0];
  const std::byte* input = job_.input->find(row);
  if (!input) {
    job_.input->read(row, 1, input_row_);
    input = input_row_.value().data();
  }
  const int64_t size = std::ssize(fractions_) + ByteLerps::kValues;
  auto* values = oldest.values.allocate(DType::kFloat32, {size}).mutable_data<float>();
  if (blocks_.empty()) {
    lerp_pairs(job_.dtype, input, fractions_, values);
  } else {
    lerp_bytes(blocks_, input, values);
  }
  oldest.row = row;
  return values;
}

void BilinearRows::read(int64_t first, int64_t count, Slot& out) {
  const std::span<float> values = job_.allocate_rows(count, out);
  for (int64_t i = 0; i < count; ++i) {
    const auto [base, position] = job_.place_of(first + i);
    const Lerp& lerp = down[position];
    const float* top = line(base + lerp.low, base + lerp.high);
    const float* bottom = line(base + lerp.high, base + lerp.low);
    lerp_rows(top, bottom, lerp.t, values.subspan(i * fractions_.size(), fractions_.size()));
  }
}

void FilteredRows::open(const Resampling& job, AxisMap& input_columns) {
  job_ = job;
  line_size_ = narrow_to_windows(across, *job.columns, input_columns, windows_) * job.channels;
  constexpr int64_t kAlignment = kTensorAlignment / sizeof(float);
  const int64_t stride = (line_size_ + kColumnSlack + kAlignment - 1) / kAlignment * kAlignment;
  filtered_ = Tensor(DType::kFloat32, {kRowsAtOnce, stride});
  fill_zeros(filtered_);

  lines_.resize(std::ranges::max(down.windows, {}, &Window::count).count);
  for (CachedLine& cached : lines_) cached.row = -1;
}

const std::byte* FilteredRows::line(int64_t row) {
  if (const std::byte* found = job_.input->find(row)) return found;
  CachedLine& cached = lines_[row % lines_.size()];
  if (std::exchange(cached.row, row) != row) job_.input->read(row, 1, cached.values);
  return cached.values.value().data();
}

void FilteredRows::filter_down(int64_t row, std::span<float> out) {
  const auto [base, position] = job_.place_of(row);
  const Window& window = down.windows[position];
  window_lines_.resize(window.count);
  for (int64_t tap = 0; tap < window.count; ++tap) {
    window_lines_[tap] = line(base + window.first + tap);
  }
  weigh_rows(job_.dtype, window_lines_, &down.weights[window.weights], out);
}

void FilteredRows::read(int64_t first, int64_t count, Slot& out) {
  const std::span<float> values = job_.allocate_rows(count, out);
  const size_t row_size = values.size() / count;
  for (int64_t start = 0; start < count; start += kRowsAtOnce) {
    std::array<const float*, kRowsAtOnce> from{};
    std::array<float*, kRowsAtOnce> to{};
    for (int64_t i = 0; i < std::ssize(from); ++i) {
      // A short group makes its last row again.
      const int64_t used = std::min(i, count - start - 1);
      const std::span<float> sums =
          filtered_.mutable_values<float>().subspan(used * filtered_.shape()[1], line_size_);
      if (used == i) filter_down(first + start + i, sums);
      from[i] = sums.data();
      to[i] = &values[(start + used) * row_size];
    }
    weigh_columns(from, job_.channels, windows_, across.weights.data(), to);
  }
}

}  // namespace feedline::imaging
