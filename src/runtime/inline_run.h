#pragma once

#include <deque>
#include <memory>

#include "plan/node.h"
#include "plan/workspace.h"
#include "runtime/chunk_queue.h"

namespace feedline {

// Passes over a plan that the calling thread makes alone, jobs and all. It is for a kernel that
// reads a nested dataset, and is already one of many that run in parallel.
class InlineRun final : public Runtime, private Executor {
 public:
  // Every random stage starts from `seeds`.
  InlineRun(const StagePtr& root, const DrawKeys& seeds);
  ~InlineRun() override;

  // Starts a pass, and ends any earlier one.
  void open(const Context& context);
  // Lets go of all that the pass holds.
  void close();

  // As Cursor::pull(), but where that would wait, this does the work.
  Flow pull(Recipes& out, size_t limit);
  void compute(const Recipe& recipe, std::span<Slot> out) { workspace_.compute(recipe, out); }

 private:
  Executor& executor() override { return *this; }
  std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input,
                                        ReadAhead::Plan plan) override;
  std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) override;
  void before_start(JobPtr job) override { submit(std::move(job)); }

  void force(ChunkPtr chunk) override { submit(std::move(chunk)); }
  void submit(JobPtr job) override { jobs_.push_back(std::move(job)); }
  int width(Lane /*lane*/) const override { return 1; }
  void spread(Workspace& workspace, Node& node, int64_t count, const Piece& piece) override;

  void run_jobs();

  NodeTree nodes_;
  Workspace workspace_;
  std::deque<JobPtr> jobs_;
  QueueSet queues_;
  CursorPtr cursor_;
};

}  // namespace feedline
