#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/fork.h"
#include "feedline/options.h"
#include "feedline/stats.h"
#include "plan/node.h"

namespace feedline {

// What the C++ and the Python iterator are both made of; feedline/iterator.h has the contract.
// Thread-safe.
class Iteration {
 public:
  Iteration(StagePtr root, const Options& options, const EpochChoice& epoch);
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;
  ~Iteration();

  // The next element if one is ready, and else nothing. Never waits. Throws the element's error.
  std::optional<Element> try_next();

  // Nothing at the end. While it waits it calls `poll`, which may throw to interrupt it.
  std::optional<Element> next(const std::function<void()>& poll = {});

  std::string save();
  void restore(std::string_view bytes);
  Stats stats();

  // Begins what close() finishes, so that many iterators can share one wait.
  void stop();
  void close();

 private:
  struct Run;

  std::shared_ptr<Run> current_run();
  bool is_inherited() const { return generation_ != fork_generation(); }

  const StagePtr root_;
  const Options options_;
  const uint64_t generation_ = fork_generation();
  std::atomic<bool> warned_of_stall_{false};
  Tally wait_nanos_;
  std::mutex mutex_;
  std::shared_ptr<Run> run_;
};

}  // namespace feedline
