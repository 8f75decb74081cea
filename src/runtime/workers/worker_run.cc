#include "runtime/workers/worker_run.h"

#include <stdexcept>

#include "plan/plan_wire.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_work_of_the_run() {
  throw std::logic_error("a worker was sent work that only its run can do");
}

// Stands for a generator or a function that stays with the run.
class AbsentCallback final : public Callback {
 public:
  std::string describe() const override { return "code that stays with the run"; }
  Element call(const Element& /*arguments*/) const override { refuse_work_of_the_run(); }
};

class AbsentGenerator final : public Generator {
 public:
  std::string describe() const override { return "a generator that stays with the run"; }
  std::unique_ptr<Pass> start(const Element& /*arguments*/, uint64_t /*key*/) const override {
    refuse_work_of_the_run();
  }
};

}  // namespace

WorkerRun::WorkerRun(const Parcel& plan, const UserCodeTable& user_code, DescribeError describe)
    : WorkerRun(ParcelReader(plan), user_code, std::move(describe)) {}

WorkerRun::WorkerRun(ParcelReader in, const UserCodeTable& user_code, DescribeError describe)
    : Runtime({.optimize = in.flag()}), describe_(std::move(describe)), workspace_(*this) {
  SerializedPlan plan{std::string(in.large_string()), user_code};
  if (in.length() != user_code.size()) damaged("the plan's code is missing");
  for (UserCodePtr& code : plan.user_code) {
    const bool is_generator = in.flag();
    if (is_generator) code = std::make_shared<AbsentGenerator>();
    if (!code) code = std::make_shared<AbsentCallback>();
  }
  nodes_ = std::make_unique<NodeTree>(deserialize_plan(plan), *this, in);
  in.expect_end();
}

WorkerRun::~WorkerRun() { nodes_->on_stop(); }

Parcel WorkerRun::serve(const Parcel& request) {
  const WorkRequest work = WorkRequest::unpack(request);
  RecipeReader in(work.recipes, *nodes_);
  const Recipes recipes = in.work();
  in.expect_end();

  const auto sources = std::make_shared<SourceLog>();
  const SourceLog::Scope logged(work.logs_sources ? sources.get() : nullptr);
  const Clock::time_point start = Clock::now();
  std::vector<Slot> scratch(work.width);
  Returned returned;
  size_t bytes = 0;
  workspace_.begin(Lane::kUser);
  for (const Recipe& recipe : recipes) {
    returned.outcomes.push_back(workspace_.try_compute(recipe, scratch, work.label));
    bytes += memory_size(returned.outcomes.back().values);
    returned.time = Clock::now() - start;
    if (bytes >= work.byte_limit || returned.time >= work.time_limit) break;
  }
  workspace_.end();
  return pack_reply(returned, *sources, *nodes_, describe_);
}

std::unique_ptr<ReadAhead> WorkerRun::read_ahead(Node& /*owner*/, CursorPtr /*input*/,
                                                 ReadAhead::Plan /*plan*/) {
  refuse_work_of_the_run();
}

std::unique_ptr<Subrun> WorkerRun::spawn(StagePtr /*stage*/, const Node& /*model*/,
                                         int64_t /*first*/) {
  refuse_work_of_the_run();
}

void WorkerRun::submit(JobPtr /*job*/) { refuse_work_of_the_run(); }

}  // namespace feedline
