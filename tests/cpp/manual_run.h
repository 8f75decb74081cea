#pragma once

#include <deque>
#include <memory>

#include "plan/node.h"
#include "plan/workspace.h"
#include "runtime/chunk_queue.h"
#include "runtime/root_cursor.h"
#include "support.h"

namespace feedline::test {

// Epoch 0 of a plan, driven by the test's own thread, so that a test chooses how many recipes each
// pull asks for, how far the jobs have got, and where a snapshot falls.
class ManualRun final : public Runtime, private Executor {
 public:
  // `state` is from save() here or in an Iterator, or empty for the start.
  explicit ManualRun(const StagePtr& root, const std::string& state = "");
  ~ManualRun() override;

  // The next `count` recipes, or as many as are left. Runs jobs only when the cursors wait.
  Recipes pull(size_t count = SIZE_MAX, size_t pull_size = Cursor::kMaxPull);
  // Lets the barriers read ahead as far as they will.
  void run_ahead();
  Texts compute(const Recipes& recipes);
  // A snapshot of the cursors as they stand.
  std::string save() const;

  NodeTree& nodes() { return nodes_; }

 private:
  Executor& executor() override { return *this; }
  std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input,
                                        ReadAhead::Plan plan) override;
  std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) override;
  void before_start(JobPtr job) override { submit(std::move(job)); }

  void force(ChunkPtr chunk) override { submit(std::move(chunk)); }
  void submit(JobPtr job) override { jobs_.push_back(std::move(job)); }
  int width(Lane /*lane*/) const override { return 2; }
  void spread(Workspace& workspace, Node& node, int64_t count, const Piece& piece) override;

  // Returns whether there were any.
  bool run_jobs();

  std::vector<NodeDraws> draws_;
  NodeTree nodes_;
  Workspace workspace_;
  std::deque<JobPtr> jobs_;
  QueueSet queues_;
  std::unique_ptr<RootCursor> cursor_;
  int64_t received_before_ = 0;
};

}  // namespace feedline::test
