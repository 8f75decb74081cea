#pragma once

#include <cstdint>

#include "base/fail.h"

namespace feedline {

// How many of start, start + step, ... come before `stop`. `step` must not be 0.
inline int64_t sequence_length(int64_t start, int64_t stop, int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  const auto length = ((__int128_t{stop} - start - (step > 0 ? 1 : -1)) / step) + 1;
  if (length > INT64_MAX)
    invalid("there are too many steps of {} from {} to {}", step, start, stop);
  return static_cast<int64_t>(length);
}

}  // namespace feedline
