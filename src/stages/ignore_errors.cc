#include "base/warning.h"
#include "plan/held.h"
#include "stages/barrier.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class IgnoreErrorsCursor final : public BarrierCursor {
 public:
  IgnoreErrorsCursor(Node& node, const Context& context, bool logs)
      : BarrierCursor(node, node.input().open(context),
                      {.spec = &node.stage().spec(), .traits = node.stage().input().traits()}),
        node_(node),
        logs_(logs) {}

 private:
  size_t emit(Chunk& chunk, Recipes& out) override {
    const bool took_work = node_.stage().input().traits().owes_work;
    for (size_t i = 0; i < chunk.computed; ++i) {
      Outcome& outcome = chunk.outcomes[i];
      Recipe& recipe = chunk.recipes[i];
      if (outcome.error && node_.is_distributed() && is_io_failure(outcome.error)) {
        out.push_back(hold(std::move(outcome)));  // Dropped here alone, it would shift the rows.
      } else if (outcome.error) {
        drop(outcome.error);
      } else {
        out.push_back(took_work ? hold(std::move(outcome), recipe) : std::move(recipe));
      }
    }
    return chunk.buffered_bytes / chunk.computed * out.size();
  }

  void drop(const std::exception_ptr& fault) const {
    node_.counters().faults.add(1);
    if (!logs_) return;
    try {
      std::rethrow_exception(fault);
    } catch (const Error& error) {
      print_warning(text("{} dropped an element: {}", node_.label(), error.what()));
    }
  }

  Node& node_;
  bool logs_;
};

class IgnoreErrorsStage final : public Stage {
 public:
  IgnoreErrorsStage(StagePtr source, bool logs)
      : Stage("ignore_errors", Role::kBarrier, {std::move(source)}), logs_(logs) {
    cardinality_ = kUnknownCardinality;
    traits_.settle();
  }

  bool drops_elements() const override { return true; }
  bool observes_failures() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<IgnoreErrorsCursor>(node, context, logs_);
  }
  void write(PlanWriter& out) const override { out.flag(logs_); }

 private:
  bool logs_;
};

const bool kIgnoreErrorsRegistered = register_stage(
    "ignore_errors", [](PlanReader& in) { return ignore_errors(in.input(), in.flag()); });

}  // namespace

StagePtr ignore_errors(StagePtr input, bool warn) {
  return make_stage<IgnoreErrorsStage>("ignore_errors", std::move(input), warn);
}

}  // namespace feedline::stages
