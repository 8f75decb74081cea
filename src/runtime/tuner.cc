#include "runtime/tuner.h"

#include <algorithm>

#include "plan/cursor.h"

namespace feedline {
namespace {

// Long enough that a hand-over is a small part of it.
constexpr Nanos kChunkTime = std::chrono::microseconds(600);
// Results this small are still in cache when the consumer reads them.
constexpr int64_t kChunkBytes = int64_t{2} << 20;
// An iterator that is dropped early has done little in vain.
constexpr size_t kGrowth = 8;
constexpr int kSmallestWindow = 2;
constexpr int kTakesBeforeShrinking = 64;

}  // namespace

Tuner::Tuner(int64_t budget, int width, size_t known_bytes_each)
    : byte_limit_(std::clamp<int64_t>(budget / 8, 1, kChunkBytes)),
      width_(width),
      bytes_each_(static_cast<double>(known_bytes_each)),
      target_time_(kChunkTime) {}

void Tuner::on_chunk(size_t elements, Nanos time, Nanos hand_over, size_t bytes) {
  // A chunk that was given up before its first element says only that one takes at least so long.
  const auto count = static_cast<double>(std::max<size_t>(elements, 1));
  const double nanos = std::max(1.0, static_cast<double>(time.count()) / count);
  const bool trust_alone = !has_measured() || elements == 0 || nanos < nanos_each_ / 2;
  nanos_each_ = trust_alone ? nanos : (nanos_each_ + nanos) / 2;
  // Sizes are believed at once when they rise, and slowly when they fall.
  const double size = static_cast<double>(bytes) / count;
  bytes_each_ = std::max(size, (bytes_each_ + size) / 2);
  target_time_ = kChunkTime + hand_over;

  const double fitting = std::min(static_cast<double>(target_time_.count()) / nanos_each_,
                                  static_cast<double>(byte_limit_) / std::max(bytes_each_, 1.0));
  chunk_size_ = std::clamp<size_t>(static_cast<size_t>(fitting), 1,
                                   std::min(chunk_size_ * kGrowth, Cursor::kMaxPull));
}

void Tuner::on_take(bool waited) {
  takes_without_wait_ = waited ? 0 : takes_without_wait_ + 1;
  if (waited) window_ = std::min(2 * window_, (3 * width_) + 2);
  if (takes_without_wait_ == kTakesBeforeShrinking) {
    takes_without_wait_ = 0;
    --window_;
  }
  window_ = std::max(window_, kSmallestWindow);
}

Nanos Tuner::time_for(size_t elements) const {
  return Nanos(static_cast<int64_t>(nanos_each_ * static_cast<double>(elements)));
}

int64_t Tuner::bytes_for(size_t elements) const {
  return static_cast<int64_t>(std::min(bytes_each_ * static_cast<double>(elements), 0x1p60));
}

}  // namespace feedline
