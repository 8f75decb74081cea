#include "stages/barrier.h"
#include "stages/outer.h"
#include "stages/probe.h"
#include "stages/running.h"

namespace feedline::stages {
namespace {

class TakeWhileCursor final : public Cursor {
 public:
  TakeWhileCursor(Node& node, const Context& context, const Probe& probe)
      : node_(node),
        input_(std::make_unique<ComputedInput>(
            node, probe.open_input(node, context),
            probe.plan(node.state<Mapper>(probe.mapping()), context))) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    // Any element may be the last, so user code with state is asked for one at a time.
    const Flow flow = input_->fetch(node_.stage().traits().has_ordered_code ? 1 : limit);
    for (; limit > 0 && input_->has_next(); --limit) {
      Probed element(input_->chunk(), input_->index());
      if (!element.passes(node_)) {
        input_.reset();  // This stops the work ahead, and closes the input.
        return Flow::kEnd;
      }
      out.push_back(element.take());
      input_->pop();
    }
    return flow;
  }

  void save_state(RecipeWriter& out) const override { input_->save(out); }
  void restore_state(RecipeReader& in) override { input_->restore(in); }

  Node& node_;
  std::unique_ptr<ComputedInput> input_;  // Until the end.
};

class TakeWhileStage final : public ProbingStage {
 public:
  TakeWhileStage(StagePtr source, GraphPtr predicate)
      : ProbingStage("take_while", std::move(source), std::move(predicate), /*ordered=*/true) {
    probe_.require_predicate();
    cardinality_ = kUnknownCardinality;
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<TakeWhileCursor>(node, context, probe_);
  }

  void write(PlanWriter& out) const override { out.function(probe_.function()); }
};

const bool kTakeWhileRegistered = register_stage(
    "take_while", [](PlanReader& in) { return take_while(in.input(), {in.function(), {}}); });

}  // namespace

StagePtr take_while(StagePtr input, const TracedFunction& predicate) {
  const size_t width = input->spec().size();
  StagePtr taken = make_stage<TakeWhileStage>(
      "take_while", with_captures(std::move(input), predicate.captures), predicate.graph);
  return predicate.captures.empty() ? taken : first_components(std::move(taken), width);
}

}  // namespace feedline::stages
