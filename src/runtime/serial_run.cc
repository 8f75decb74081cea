#include "runtime/serial_run.h"

#include "runtime/subrun.h"

namespace feedline {

SerialRun::SerialRun(StagePtr root, std::span<const NodeDraws> draws)
    : Runtime(Options()),
      nodes_(std::move(root), *this, draws),
      workspace_(*this),
      queues_(*this) {}

SerialRun::~SerialRun() {
  set_stopping(true);
  run_jobs();  // They only clean up.
  nodes_.on_stop();
}

bool SerialRun::run_jobs() {
  const bool found = !jobs_.empty();
  for (; !jobs_.empty(); jobs_.pop_front()) {
    workspace_.begin(jobs_.front()->lane());
    jobs_.front()->execute(workspace_);
  }
  return found;
}

std::unique_ptr<ReadAhead> SerialRun::read_ahead(Node& owner, CursorPtr input,
                                                 ReadAhead::Plan plan) {
  return std::make_unique<ChunkQueue>(queues_, owner, std::move(input), std::move(plan));
}

std::unique_ptr<Subrun> SerialRun::spawn(StagePtr stage, const Node& model, int64_t first) {
  return start_subrun(std::move(stage), options(), model, first);
}

}  // namespace feedline
