#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>

#include "plan/node.h"
#include "runtime/workers/pool.h"

namespace feedline {

// Has a run's recipes computed by its workers, and sends again what a lost one had. Thread-safe.
class RemoteWork {
 public:
  RemoteWork(std::shared_ptr<const WorkerSource> source, NodeTree& nodes);

  int count() const { return source_->settings.count; }

  // Jobs that start the workers, and that end them. The second is null if there are none, and
  // after it the first may run again.
  JobPtr starting();
  JobPtr stopping();

  // Throws what has made the workers useless, if anything has. Work is given up from then on.
  void check() const;

  // As Executor::send_away().
  std::optional<Executor::Returned> compute(Workspace& workspace, const Executor::Work& work);

 private:
  // What became of one request: its outcomes, or how its worker was lost.
  struct Attempt {
    std::optional<Executor::Returned> returned;
    std::string loss{};
    bool owes_work = true;  // With neither, it was not sent.
  };

  void start(const WorkerPool::Poll& poll);
  Attempt attempt(Workspace& workspace, const Executor::Work& work, bool alone);
  Outcome compute_alone(Workspace& workspace, const Executor::Work& one);
  std::string find_deadly_row(Workspace& workspace, const Executor::Work& one);
  template <class Body>
  auto or_give_up(const Body& body);

  const std::shared_ptr<const WorkerSource> source_;
  NodeTree& nodes_;
  mutable std::mutex mutex_;
  std::shared_ptr<WorkerPool> pool_;  // Once it has started.
  std::exception_ptr failure_;
};

}  // namespace feedline
