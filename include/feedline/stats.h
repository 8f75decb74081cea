#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace feedline {

// Counts are exact. The times of short calls, and the bytes of ops, are estimated from samples.

struct OpStats {
  std::string name;  // Fused ops are joined by "+".
  int64_t elements = 0;
  int64_t bytes = 0;
  double seconds = 0;
};

struct StageStats {
  std::string name;         // As explain() and errors give it: "shuffle#2".
  int64_t elements = 0;     // Passed on, computed or not, read-ahead included.
  int64_t bytes = 0;        // Of values that the stage read or computed.
  double seconds = 0;       // Working, summed over threads.
  double wait_seconds = 0;  // Waiting for its input or its own jobs.
  std::vector<OpStats> ops;
  int64_t faults = 0;               // Errors that it dropped.
  int64_t peak_buffered_bytes = 0;  // Computed ahead for it. For the last stage, for the consumer.
};

// What kept the consumer waiting. The sentences are for people, and may change.
struct Bottleneck {
  std::string stage;  // Empty if no stage is to blame: the summary then says why.
  std::string op;     // Empty unless one op of the stage is.
  std::string summary;
  std::vector<std::string> advice;  // The most promising first.
};

// All but `elements` start again when a state is restored.
struct Stats {
  int64_t elements = 0;     // Received by the consumer, counting from the start of the epoch.
  double seconds = 0;       // From the first call of next() to the latest.
  double wait_seconds = 0;  // Spent in next() while no element was ready, helping or idle.
  int64_t buffered_bytes = 0;
  int64_t peak_buffered_bytes = 0;
  int64_t ram_budget = 0;
  std::vector<StageStats> stages;  // Sources first.
  Bottleneck bottleneck;
};

}  // namespace feedline
