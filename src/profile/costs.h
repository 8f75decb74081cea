#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace feedline {

// One part of a run's work: an op, or what a stage does besides its ops.
struct Cost {
  enum class Kind : uint8_t {
    kOrderedCode,   // User code that may keep state, and so has one thread.
    kPureCode,      // User code that may be called on several at once.
    kStream,        // Reading files in order, on threads that do nothing else.
    kRead,          // Reading for one element, on the thread that goes on to compute it.
    kKernel,        // Built-in ops and copies, which any thread may do.
    kSerialKernel,  // Those of `scan` and of stages with ordered code.
    kOrder,         // Cursors, which all share one thread.
  };

  Kind kind = Kind::kKernel;
  int stage = 0;
  const OpStats* op = nullptr;  // Into the profile.
  double seconds = 0;           // Summed over threads.
  // How long the run must take for the sake of the threads that do this, with all else they do.
  double floor_seconds = 0;
};

// Those that limit the run come first. Of those that share threads, the largest does.
std::vector<Cost> costs_of(const Profile& profile);

// Whether nothing is computed until the consumer asks for it.
bool runs_on_demand(const Profile& profile);

// Whether it keeps the elements of its input, in memory or in files.
bool stores_elements(const Stage& stage);

}  // namespace feedline
