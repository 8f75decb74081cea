#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/system.h"
#include "runtime/iteration.h"

namespace feedline {

// Computes every element of a dataset, and keeps only counts and failures. The first component of
// an element must be an int64 scalar, and those are added up. One thread at a time.
class Sweep {
 public:
  struct Fault {
    int64_t position;  // Of its element.
    std::string stage;
    std::string message;
  };

  Sweep(StagePtr dataset, const Options& options);

  // Goes on until an element fails, the data end, or about `time` has passed. `poll` may throw.
  std::optional<Fault> advance(Nanos time, const std::function<void()>& poll);
  // Ends the data. Any thread may call it.
  void close() { iteration_.close(); }

  int64_t elements() const { return elements_; }  // With those that failed.
  int64_t sum() const { return sum_; }
  bool has_ended() const { return has_ended_; }

 private:
  Iteration iteration_;
  int64_t elements_ = 0;
  int64_t sum_ = 0;
  bool has_ended_ = false;
};

}  // namespace feedline
