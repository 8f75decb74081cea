// A deferred map over the positions, so that only those that are needed are ever fetched.

#include "base/host_lock.h"
#include "stages/lengths.h"
#include "stages/stages.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

class LockedCallback final : public Callback {
 public:
  LockedCallback(CallbackPtr callback, std::shared_ptr<CallLock> lock)
      : callback_(std::move(callback)), lock_(std::move(lock)) {}

  std::string describe() const override { return callback_->describe(); }
  const UserCode& unwrapped() const override { return callback_->unwrapped(); }

  Element call(const Element& arguments) const override {
    const std::shared_ptr<std::mutex> mutex = lock_->mutex();
    std::unique_lock held(*mutex, std::try_to_lock);
    if (!held) {
      host_lock::release();  // Whoever is calling needs that lock to finish.
      held.lock();
    }
    return callback_->call(arguments);
  }

 private:
  CallbackPtr callback_;
  std::shared_ptr<CallLock> lock_;
};

// The opposite of prefetch: nothing above it runs ahead, unless a later stage asks.
class OnDemandStage final : public Stage {
 public:
  explicit OnDemandStage(StagePtr source) : Stage("on_demand", Role::kHint, {std::move(source)}) {
    traits_.lookahead = traits_.prefetch = traits_.parallel_calls = 0;
  }
};

const bool kOnDemandStageRegistered = register_stage(
    "on_demand", [](PlanReader& in) { return make_stage<OnDemandStage>("on_demand", in.input()); });

}  // namespace

std::shared_ptr<std::mutex> CallLock::mutex() {
  const std::lock_guard guard(guard_);
  if (!mutex_ || generation_ != fork_generation()) {
    mutex_ = std::make_shared<std::mutex>();
    generation_ = fork_generation();
  }
  return mutex_;
}

StagePtr from_indexable(CallbackPtr get, const ElementSpec& spec, int64_t length,
                        std::optional<int64_t> parallel_calls, std::shared_ptr<CallLock> lock) {
  in_context("from_indexable", [&] { check_parallel_calls(parallel_calls); });
  if (!parallel_calls) get = std::make_shared<LockedCallback>(std::move(get), std::move(lock));
  const StagePtr positions = range(0, length, 1, DType::kInt64);
  StagePtr items = map(positions, trace_call("from_indexable", positions->spec(), get, spec),
                       parallel_calls.value_or(1));
  return parallel_calls ? items : make_stage<OnDemandStage>("on_demand", items);
}

}  // namespace feedline::stages
