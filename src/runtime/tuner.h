#pragma once

#include <cstddef>
#include <cstdint>

#include "base/system.h"

namespace feedline {

// Chooses how large one read-ahead's chunks are, and how many it keeps going. It aims at the least
// memory and the fewest hand-overs that keep the consumer fed. It learns from finished chunks, and
// has no thread or clock of its own.
class Tuner {
 public:
  // `width` is how many chunks can run at once.
  Tuner(int64_t budget, int width, size_t known_bytes_each);

  void on_chunk(size_t elements, Nanos time, Nanos hand_over, size_t bytes);
  // A chunk was taken, and the taker had to wait for it, or not.
  void on_take(bool waited);

  size_t chunk_size() const { return chunk_size_; }
  // In chunks that are running, or finished and not used up.
  int window() const { return window_; }

  bool has_measured() const { return nanos_each_ > 0; }
  Nanos time_for(size_t elements) const;
  int64_t bytes_for(size_t elements) const;

  // What a chunk may take before it is cut short.
  Nanos time_limit() const { return 8 * target_time_; }
  size_t byte_limit() const { return byte_limit_; }

 private:
  size_t byte_limit_;
  int width_;
  double bytes_each_;
  double nanos_each_ = 0;
  Nanos target_time_;
  size_t chunk_size_ = 1;
  int window_ = 1;
  int takes_without_wait_ = 0;
};

}  // namespace feedline
