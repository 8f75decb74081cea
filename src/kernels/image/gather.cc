#include "kernels/image/gather.h"

#include <algorithm>
#include <cstring>

namespace feedline::imaging {
namespace {

// From this many bytes on, memcpy beats shuffles.
constexpr int64_t kLongRun = 64;
constexpr int64_t kLongPixel = 32;

// Packs the bytes of a line, in their order, into as few shuffles as it greedily can.
class ShufflePacker {
 public:
  // Loads stay before `source_end`, and stores before `line_end`.
  ShufflePacker(std::vector<ByteShuffle>& out, int64_t source_end, int64_t line_end)
      : out_(out), source_end_(source_end), line_end_(line_end) {}

  // Takes the start of a run, and says how many bytes that is: 0 only near the end of the line.
  int64_t take(int64_t from, int64_t to, int64_t size) {
    int64_t count = size;
    if (!fits(from, to, size)) {
      finish();
      if (to + kSize > line_end_) return 0;
      to_ = to;
      lowest_ = end_ = from;
      count = std::min(size, kSize);
    }
    // Sources are kept modulo 256 until the window is settled. What is past `count` is not used.
    for (int64_t i = 0; i < kSize; ++i) sources_[to - to_ + i] = static_cast<uint8_t>(from + i);
    lowest_ = std::min(lowest_, from);
    end_ = std::max(end_, from + count);
    return count;
  }

  void finish() {
    if (to_ < 0) return;
    ByteShuffle shuffle{.from = std::min(lowest_, source_end_ - kSize), .to = to_};
    for (int64_t i = 0; i < kSize; ++i) {
      shuffle.pattern[i] = static_cast<uint8_t>(sources_[i] - shuffle.from) % kSize;
    }
    out_.push_back(shuffle);
    to_ = -1;
  }

 private:
  static constexpr int64_t kSize = ByteShuffle::kSize;

  bool fits(int64_t from, int64_t to, int64_t size) const {
    return to_ >= 0 && to + size <= to_ + kSize &&
           std::max(end_, from + size) - std::min(lowest_, from) <= kSize;
  }

  std::vector<ByteShuffle>& out_;
  int64_t source_end_;
  int64_t line_end_;
  std::array<uint8_t, 2 * kSize> sources_{};
  int64_t to_ = -1;  // Negative while no shuffle is open.
  int64_t lowest_ = 0;
  int64_t end_ = 0;
};

}  // namespace

void GatheredRows::open(const Tensor& source, const AxisMaps& axes, const Tensor& fill) {
  source_ = &source;
  axes_ = &axes;
  fill_ = &fill;
  value_size_ = static_cast<int64_t>(size_of(source.dtype()));
  line_size_ = source_end_ = 0;
  source_begin_ = INT64_MAX;
  shuffles_.clear();
  runs_.clear();
  padding_.clear();

  const AxisMap& columns = axes[kWidthAxis];
  const AxisMap& channels = axes[kChannelAxis];
  const bool is_one_run = channels.advances_by(1) && columns.advances_by(channels.size());
  line_is_pixel_ = !is_one_run && channels.size() >= kLongPixel;
  if (is_one_run) {
    add_run(columns[0] + channels[0], columns.size() * channels.size());
    return;
  }
  if (line_is_pixel_) {
    add_pixel(0);
  } else {
    for (int64_t x = 0; x < columns.size(); ++x) add_pixel(columns[x]);
  }
  pack_short_runs();
}

void GatheredRows::add_pixel(int64_t offset) {
  const AxisMap& channels = (*axes_)[kChannelAxis];
  if (channels.advances_by(1)) {
    add_run(offset + channels[0], channels.size());
  } else {
    for (int64_t c = 0; c < channels.size(); ++c) add_run(offset + channels[c], 1);
  }
}

void GatheredRows::add_run(int64_t offset, int64_t values) {
  const int64_t size = values * value_size_;
  // A run of padding is given its own place as its source, so that neighbours merge alike.
  const Run run{offset < 0 ? line_size_ : offset * value_size_, line_size_, size};
  std::vector<Run>& runs = offset < 0 ? padding_ : runs_;
  if (!runs.empty() && runs.back().from + runs.back().size == run.from &&
      runs.back().to + runs.back().size == run.to) {
    runs.back().size += size;
  } else {
    runs.push_back(run);
  }
  line_size_ += size;
  if (offset < 0) return;
  source_begin_ = std::min(source_begin_, run.from);
  source_end_ = std::max(source_end_, run.from + size);
}

void GatheredRows::pack_short_runs() {
  if (source_end_ < ByteShuffle::kSize) return;
  ShufflePacker packer(shuffles_, source_end_, line_size_);
  size_t kept = 0;
  for (Run run : runs_) {
    while (run.size > 0 && run.size < kLongRun) {
      const int64_t taken = packer.take(run.from, run.to, run.size);
      if (taken == 0) break;
      run = {run.from + taken, run.to + taken, run.size - taken};
    }
    if (run.size > 0) runs_[kept++] = run;
  }
  packer.finish();
  runs_.resize(kept);
}

void GatheredRows::read(int64_t first, int64_t count, Slot& out) {
  const AxisMap& columns = (*axes_)[kWidthAxis];
  const Shape shape{count, columns.size(), (*axes_)[kChannelAxis].size()};
  std::byte* to = out.allocate(source_->dtype(), shape).mutable_data();
  for (int64_t row = first; row < first + count; ++row) {
    const std::span<const std::byte> ahead = dense_source_of(row + kRowsAhead);
    prefetch_row(ahead.data(), std::ssize(ahead));
    const int64_t offset = offset_of_row(*axes_, row);
    for (int64_t x = 0; x < (line_is_pixel_ ? columns.size() : 1); ++x, to += line_size_) {
      copy_line(line_is_pixel_ ? offset + columns[x] : offset, to);
    }
  }
}

// The bytes that a row is read from, or none if it is past the end or would use few of them.
std::span<const std::byte> GatheredRows::dense_source_of(int64_t row) const {
  const int64_t size = source_end_ - source_begin_;
  if (line_is_pixel_ || size <= 0 || size > 2 * line_size_) return {};
  if (row >= (*axes_)[kBatchAxis].size() * (*axes_)[kHeightAxis].size()) return {};
  const int64_t offset = offset_of_row(*axes_, row);
  if (offset < 0) return {};
  return {source_->data() + (offset * value_size_) + source_begin_, static_cast<size_t>(size)};
}

const std::byte* GatheredRows::find(int64_t row) const {
  if (line_is_pixel_ || runs_.size() != 1 || runs_[0].size != line_size_) return nullptr;
  const int64_t offset = offset_of_row(*axes_, row);
  return offset < 0 ? nullptr : source_->data() + (offset * value_size_) + runs_[0].from;
}

// Shuffles write past their own bytes, so they go first.
void GatheredRows::copy_line(int64_t offset, std::byte* to) const {
  if (offset < 0) {
    pad(to, line_size_);
    return;
  }
  const std::byte* from = source_->data() + (offset * value_size_);
  if (!shuffles_.empty()) shuffle_bytes(shuffles_, from, to);
  for (const Run& run : runs_) std::memcpy(to + run.to, from + run.from, run.size);
  for (const Run& run : padding_) pad(to + run.to, run.size);
}

void GatheredRows::pad(std::byte* to, int64_t size) const {
  const std::byte* value = fill_->data();
  if (std::equal(value + 1, value + value_size_, value)) {
    std::fill_n(to, size, *value);
    return;
  }
  std::memcpy(to, value, value_size_);
  for (int64_t done = value_size_; done < size; done *= 2) {
    std::memcpy(to + done, to, std::min(done, size - done));
  }
}

}  // namespace feedline::imaging
