#pragma once

#include <deque>
#include <memory>
#include <span>

#include "plan/node.h"
#include "plan/workspace.h"
#include "runtime/chunk_queue.h"

namespace feedline {

// A run with no thread of its own: its jobs wait until the caller runs them. The caller opens the
// cursors, and must drop them and their recipes before the run.
class SerialRun : public Runtime, protected Executor {
 public:
  SerialRun(StagePtr root, std::span<const NodeDraws> draws);
  ~SerialRun() override;

  NodeTree& nodes() { return nodes_; }
  // Runs the jobs that wait, and those that they submit. Returns whether there were any.
  bool run_jobs();

 protected:
  NodeTree nodes_;
  Workspace workspace_;
  QueueSet queues_;

 private:
  Executor& executor() final { return *this; }
  std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input, ReadAhead::Plan plan) final;
  std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) final;
  void before_start(JobPtr job) final { submit(std::move(job)); }
  void submit(JobPtr job) final { jobs_.push_back(std::move(job)); }

  std::deque<JobPtr> jobs_;
};

}  // namespace feedline
