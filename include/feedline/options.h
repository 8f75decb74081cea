#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace feedline {

class ProcessGroup;
class WorkerSource;

// In place of a buffer size or a degree of parallelism: let Feedline choose.
inline constexpr int64_t kAutotune = -1;

// Cardinalities that are not counts.
inline constexpr int64_t kInfiniteCardinality = -1;
inline constexpr int64_t kUnknownCardinality = -2;

// How an iterator runs. No option changes the elements. A zero means the default.
struct Options {
  // The most threads that compute for one iterator at a time. Default: the whole pool.
  int threads = 0;
  // The most bytes computed ahead. Default: an eighth of the memory limit, and 1 GiB at most.
  int64_t ram_budget = 0;
  // Seconds without progress after which next() throws Code::kDeadlineExceeded.
  // Default: one warning after 60 s.
  double stall_timeout = 0;
  // Whether traced functions are rewritten and fused. An op whose result is unused is then dropped,
  // and with it any error that it would give.
  bool optimize = true;
  // Whether to refuse a pipeline that calls user code instead of native ops.
  bool require_native = false;
  // Through it, the replicas of a distributed dataset agree on their plan, seeds, epoch and end.
  std::shared_ptr<ProcessGroup> group{};
  // Not part of the C++ API: the other processes that compute for the run.
  std::shared_ptr<const WorkerSource> workers{};
};

}  // namespace feedline
