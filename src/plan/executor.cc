#include "plan/executor.h"

#include "base/checkpoint.h"
#include "base/fail.h"
#include "plan/chunk.h"
#include "plan/node.h"
#include "plan/workspace.h"

namespace feedline {

void Job::execute(Workspace& workspace) {
  try {
    const CheckpointScope stoppable([this, &workspace] {
      if (!is_wanted()) throw Cancelled();
      workspace.checkpoint();
    });
    run(workspace);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the job keeps what it has done.
  }
  workspace.end();
  done_.store(true, std::memory_order_release);
}

bool Job::is_wanted() const {
  return !abandoned_.load(std::memory_order_relaxed) && !node_.runtime().is_stopping();
}

void Executor::spread(Workspace& workspace, Node& /*node*/, int64_t count, const Piece& piece) {
  for (int64_t i = 0; i < count; ++i) piece(workspace, i);
}

}  // namespace feedline
