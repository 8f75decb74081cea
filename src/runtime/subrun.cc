#include "runtime/subrun.h"

#include "runtime/driver_handle.h"

namespace feedline {
namespace {

class DrivenSubrun final : public Subrun {
 public:
  DrivenSubrun(StagePtr stage, const Options& options, const Node& model, int64_t first)
      : driver_(Progress{.received = first, .snapshot = {}}, std::move(stage), options, model) {}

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

 private:
  DriverHandle driver_;
};

}  // namespace

std::unique_ptr<Subrun> start_subrun(StagePtr stage, const Options& options, const Node& model,
                                     int64_t first) {
  return std::make_unique<DrivenSubrun>(std::move(stage), options, model, first);
}

}  // namespace feedline
