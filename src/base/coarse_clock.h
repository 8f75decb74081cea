#pragma once

#include "base/system.h"

namespace feedline {

// It moves only every few milliseconds, and is several times cheaper to read than Clock.
inline Nanos coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return Nanos(nanos_of(now));
}

}  // namespace feedline
