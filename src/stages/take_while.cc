#include "plan/held.h"
#include "plan/recipe_wire.h"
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
      Outcome& outcome = input_->outcome();
      if (!outcome.error && outcome.values.back().shape().rank() != 0) refuse_verdict(outcome);
      if (outcome.error) {
        out.push_back(hold(std::move(outcome)));
      } else if (*outcome.values.back().data<bool>()) {
        out.push_back(Probe::element_of(input_->recipe(), outcome));
      } else {
        input_.reset();  // This stops the work ahead, and closes the input.
        return Flow::kEnd;
      }
      input_->pop();
    }
    return flow;
  }

  void refuse_verdict(Outcome& outcome) const {
    Error error(Code::kInvalidArgument, text("the predicate must give a scalar, got shape {}",
                                             outcome.values.back().shape()));
    error.locate(node_.label());
    outcome = {{}, std::make_exception_ptr(error)};
  }

  void save_state(RecipeWriter& out) const override { input_->save(out); }
  void restore_state(RecipeReader& in) override { input_->restore(in); }

  Node& node_;
  std::unique_ptr<ComputedInput> input_;  // Until the end.
};

class TakeWhileStage final : public Stage {
 public:
  TakeWhileStage(StagePtr source, GraphPtr predicate)
      : Stage("take_while", Role::kBarrier, {std::move(source)}),
        probe_(std::move(predicate), input(), /*ordered=*/true) {
    probe_.require_predicate();
    cardinality_ = kUnknownCardinality;
    make_random(probe_.function());
    probe_.settle(traits_);
  }

  std::string arguments() const override { return probe_.is_ordered() ? "in order" : ""; }
  uint64_t content_hash() const override { return probe_.mapping().hash(); }
  std::string function_name() const override { return probe_.function().name; }
  std::vector<UserCodePtr> user_code() const override { return probe_.function().user_code(); }
  std::string notes(Rewriting rewriting) const override { return probe_.notes(rewriting); }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<TakeWhileCursor>(node, context, probe_);
  }
  Recipe read_recipe(Node& node, RecipeReader& in) const override { return probe_.read(node, in); }

  void write(PlanWriter& out) const override { out.function(probe_.function()); }

 private:
  Probe probe_;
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
