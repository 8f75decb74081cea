#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/fork.h"
#include "feedline/options.h"
#include "profile/profile.h"
#include "runtime/lockstep.h"
#include "runtime/state.h"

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

  // The state as it was `back` elements ago. For a consumer that takes elements ahead of their use:
  // it must have called allow_behind() with at least as many, before it took them.
  std::string save(int64_t back = 0);
  void allow_behind(int64_t count);
  void restore(std::string_view bytes);

  // Where the consumer is. Unlike profile(), it costs next to nothing.
  struct Place {
    int64_t received = 0;
    bool is_at_end = false;
    bool is_closed = false;  // The end closes it too.
  };
  Place place();
  Profile profile();
  // For a caller that also waits before or after next(), to log that.
  WaitLog& waits() { return waits_; }

  // Begins what close() finishes, so that many iterators can share one wait.
  void stop();
  void close();

 private:
  struct Run;

  std::shared_ptr<Run> current_run();
  std::shared_ptr<Run> make_run(std::vector<NodeDraws> draws, Progress start,
                                std::shared_ptr<Lockstep> lockstep = nullptr) const;
  Element deliver(Outcome outcome);
  bool wait(Run& run, const std::function<void()>& poll);
  bool next_in_step(std::shared_ptr<Run>& run, Outcome& outcome, const std::function<void()>& poll);
  void start_in_step(std::shared_ptr<Run>& run, const std::function<void()>& poll);
  bool is_inherited() const { return generation_ != fork_generation(); }

  const StagePtr root_;
  const Options options_;
  const uint64_t generation_ = fork_generation();
  std::atomic<bool> warned_of_stall_{false};
  std::atomic<int64_t> slack_{0};
  WaitLog waits_;
  std::mutex mutex_;
  std::shared_ptr<Run> run_;
};

}  // namespace feedline
