#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/system.h"
#include "plan/recipe.h"

namespace feedline {

class Chunk;
class Node;
class Workspace;

// Which threads may run a job.
enum class Lane : uint8_t {
  kCompute,  // Built-in kernels that never block: the pool, or a consumer that would wait.
  kUser,     // Pure user code, or anything else that may block, several at once.
  kOrdered,  // User code with state: one fixed thread for each node and strand.
  kIo,       // Reading.
};

// Work that a cursor hands off, since a cursor never waits. When a job finishes, the run's cursors
// are pulled again. Until is_done(), the job's members belong to the thread that runs it.
class Job {
 public:
  Job(Lane lane, Node& node, int strand = 0) : lane_(lane), node_(node), strand_(strand) {}
  virtual ~Job() = default;

  Lane lane() const { return lane_; }
  Node& node() const { return node_; }
  int strand() const { return strand_; }

  // Called exactly once, even when the run is stopping, so a job may clean up. Other work should
  // check is_wanted() between its pieces; its owner must expect it to have done little or nothing.
  void execute(Workspace& workspace);
  bool is_done() const { return done_.load(std::memory_order_acquire); }

  // Says that nobody will read the result.
  void abandon() { abandoned_.store(true, std::memory_order_relaxed); }

  // Whether the consumer may run it, and still answer an interrupt soon.
  virtual bool is_brief() const { return false; }

 protected:
  bool is_wanted() const;

 private:
  // May throw Cancelled, and nothing else.
  virtual void run(Workspace& workspace) = 0;

  Lane lane_;
  Node& node_;
  int strand_;
  std::atomic<bool> done_{false};
  std::atomic<bool> abandoned_{false};
};

using JobPtr = std::shared_ptr<Job>;

// Where a run's work is done. Thread-safe. The defaults suit one that has only the calling thread.
class Executor {
 public:
  virtual ~Executor() = default;

  // Whether other processes compute for the run.
  virtual bool has_workers() const { return false; }

  struct Work {
    Node& node;  // Errors that have no stage get its label.
    std::span<const Recipe> recipes;
    size_t width;
    // Past either, it stops.
    Nanos time_limit = Nanos::max();
    size_t byte_limit = SIZE_MAX;
  };
  struct Returned {
    std::vector<Outcome> outcomes;  // Of the first recipes, and one at least.
    Nanos time{0};                  // That computing them took.
    Nanos worthwhile_time{0};       // Work that takes less is mostly the cost of sending it.
  };
  // From inside a job that may block: has a worker compute the recipes, and waits. Nothing if they
  // are better computed here.
  virtual std::optional<Returned> send_away(Workspace& /*workspace*/, const Work& /*work*/) {
    return std::nullopt;
  }

  // Runs a job in this process.
  virtual void submit(JobPtr job) = 0;

  // How many jobs of a lane can run at once.
  virtual int width(Lane /*lane*/) const { return 1; }

  // What giving a compute job to another thread costs, as far as it knows.
  virtual Nanos hand_over_time() const { return Nanos(0); }

  // From inside a job: calls `piece` for 0 to count - 1, on this thread and on any that are idle.
  // Returns when all are done, or throws the exception of the lowest piece that threw.
  using Piece = std::function<void(Workspace&, int64_t)>;
  virtual void spread(Workspace& workspace, Node& node, int64_t count, const Piece& piece);
};

}  // namespace feedline
