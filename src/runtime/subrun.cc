#include "runtime/subrun.h"

#include "plan/resumable_run.h"
#include "runtime/driver_handle.h"

namespace feedline {
namespace {

class DrivenSubrun final : public ResumableRun {
 public:
  DrivenSubrun(StagePtr stage, const Options& options, const Node& model, Progress start,
               bool takes_snapshots)
      : driver_(std::move(start), std::move(stage), options, model, takes_snapshots) {}

  bool next(Outcome& outcome, size_t wanted, const std::function<void()>& poll) override {
    while (true) {
      if (driver_->is_stopping()) {
        poll();  // A caller whose own run has stopped must not start the threads again.
        driver_->resume();
      }
      if (driver_->next(outcome, wanted, poll)) return true;
      if (driver_->has_ended()) return false;
    }
  }

  void pause() override { driver_->pause(); }

  ResumePoint resume_point() override {
    const Snapshot snapshot = driver_->progress().snapshot;
    Writer out;
    snapshot.cursors.write(out);
    return {snapshot.position, out.take()};
  }

 private:
  DriverHandle driver_;
};

}  // namespace

std::unique_ptr<Subrun> start_subrun(StagePtr stage, const Options& options, const Node& model,
                                     int64_t first) {
  return std::make_unique<DrivenSubrun>(std::move(stage), options, model,
                                        Progress{.received = first, .snapshot = {}}, false);
}

std::unique_ptr<ResumableRun> start_resumable_run(StagePtr stage, const Node& model, int64_t first,
                                                  const ResumePoint& from) {
  Progress start{.received = first, .snapshot = {}};
  if (from.position > 0) {
    Reader in(from.cursors);
    start.snapshot = {from.position, Encoded::read(in)};
    in.expect_end();
  }
  return std::make_unique<DrivenSubrun>(std::move(stage), model.runtime().options(), model,
                                        std::move(start), true);
}

}  // namespace feedline
