#include "kernels/image/picked_rows.h"

#include <algorithm>

namespace feedline::imaging {

bool PickedRows::open(const Tensor& source, const AxisMaps& axes, const PixelMap& map,
                      const Chain& chain) {
  if (source.dtype() != DType::kUInt8 || chain.never_picks()) return false;
  source_ = &source;
  axes_ = &axes;
  chain_ = &chain;
  Tensor& blank =
      blank_row_.allocate(DType::kUInt8, {1, axes[kWidthAxis].size(), axes[kChannelAxis].size()});
  std::ranges::fill(blank.mutable_values<uint8_t>(), 0);
  map(blank, mapped_row_);
  return chain.can_pick() && find_picks();
}

bool PickedRows::find_picks() {
  const AxisMap& columns = (*axes_)[kWidthAxis];
  const AxisMap& channels = (*axes_)[kChannelAxis];
  const int64_t width = columns.size();
  const int64_t depth = channels.size();
  picks_.resize((width * depth + BytePicks::kValues - 1) / BytePicks::kValues);
  places_.resize(picks_.size() * BytePicks::kValues);
  for (int64_t x = 0; x < width; ++x) places_[x * depth] = columns[x];
  for (int64_t c = depth - 1; c >= 0; --c) {
    const int64_t channel = channels[c];
    for (int64_t i = 0; i < width * depth; i += depth) places_[i + c] = places_[i] + channel;
  }
  std::fill(places_.begin() + (width * depth), places_.end(), places_[(width * depth) - 1]);

  source_begin_ = std::ranges::min(places_);
  source_end_ = std::ranges::max(places_) + 1;
  if (source_end_ < BytePicks::kWindow) return false;
  const int64_t* places = places_.data();
  int64_t all_bits = 0;
  for (BytePicks& picks : picks_) {
    uint32_t* pattern = picks.pattern.data();
    for (int64_t& window : picks.from) {
      int64_t from = source_end_ - BytePicks::kWindow;
      for (int64_t i = 0; i < BytePicks::kGroup; ++i) from = std::min(from, places[i]);
      for (int64_t i = 0; i < BytePicks::kGroup; ++i) {
        all_bits |= places[i] - from;
        pattern[i] = BytePicks::kZeros | static_cast<uint32_t>(places[i] - from);
      }
      window = from;
      places += BytePicks::kGroup;
      pattern += BytePicks::kGroup;
    }
  }
  return all_bits < BytePicks::kWindow;
}

void PickedRows::read(int64_t first, int64_t count, Slot& out) {
  const Shape shape{count, (*axes_)[kWidthAxis].size(), (*axes_)[kChannelAxis].size()};
  auto* to = out.allocate(DType::kFloat32, shape).mutable_data<float>();
  const int64_t row_size = shape[1] * shape[2];
  const int64_t num_rows = (*axes_)[kBatchAxis].size() * (*axes_)[kHeightAxis].size();
  const auto* values = source_->data<uint8_t>();
  for (int64_t row = first; row < first + count; ++row, to += row_size) {
    if (row + kRowsAhead < num_rows) {
      prefetch_row(values + offset_of_row(*axes_, row + kRowsAhead) + source_begin_,
                   source_end_ - source_begin_);
    }
    chain_->run_picked({values + offset_of_row(*axes_, row), picks_.data()}, to);
  }
}

}  // namespace feedline::imaging
