#include "plan/held.h"
#include "stages/barrier.h"
#include "stages/outer.h"
#include "stages/probe.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// The verdict is the last value of each outcome. Any before it are the element's own.
class FilterCursor final : public BarrierCursor {
 public:
  FilterCursor(Node& node, CursorPtr input, ReadAhead::Plan plan)
      : BarrierCursor(node, std::move(input), std::move(plan)), node_(node) {}

 private:
  size_t emit(Chunk& chunk, Recipes& out) override {
    size_t bytes = 0;
    for (size_t i = 0; i < chunk.computed; ++i) {
      Recipe& recipe = chunk.recipes[i];
      if (chunk.column) {
        if (chunk.column.data<bool>()[i]) out.push_back(std::move(recipe));
        continue;
      }
      Outcome& outcome = chunk.outcomes[i];
      if (!outcome.error && outcome.values.back().shape().rank() != 0) refuse_verdict(outcome);
      if (outcome.error) {
        out.push_back(hold(std::move(outcome)));
      } else if (*outcome.values.back().data<bool>()) {
        bytes += memory_size(std::span(outcome.values).first(outcome.values.size() - 1));
        out.push_back(Probe::element_of(recipe, outcome));
      }
    }
    return bytes + (chunk.input_bytes / chunk.computed * out.size());
  }

  void refuse_verdict(Outcome& outcome) const {
    Error error(Code::kInvalidArgument, text("the predicate must give a scalar, got shape {}",
                                             outcome.values.back().shape()));
    error.locate(node_.label());
    outcome = {{}, std::make_exception_ptr(error)};
  }

  Node& node_;
};

class FilterStage final : public Stage {
 public:
  FilterStage(StagePtr source, GraphPtr predicate, bool ordered)
      : Stage("filter", Role::kBarrier, {std::move(source)}),
        probe_(std::move(predicate), input(), ordered) {
    const ElementSpec verdict = probe_.function().spec_of(probe_.function().outputs);
    if (verdict.size() != 1 || verdict[0].dtype != DType::kBool || verdict[0].shape.rank() > 0) {
      fail(Code::kWrongType, "the predicate must give one bool scalar, got {}", describe(verdict));
    }
    if (cardinality_ != 0) cardinality_ = kUnknownCardinality;
    if (probe_.mapping().draws()) make_random();
    probe_.settle(traits_);
  }

  std::string arguments() const override { return probe_.is_ordered() ? "in order" : ""; }
  uint64_t content_hash() const override { return probe_.mapping().hash(); }
  std::string function_name() const override { return probe_.function().name; }
  std::vector<UserCodePtr> user_code() const override { return probe_.function().user_code(); }
  std::string notes(Rewriting rewriting) const override { return probe_.notes(rewriting); }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    ReadAhead::Plan plan = probe_.plan(node.state<Mapper>(probe_.mapping()), context);
    // A column that fails is computed again row by row, which user code must not be.
    if (plan.spec->size() == 1 && !plan.traits.owes_user_code) plan.layout = Chunk::Layout::kColumn;
    return std::make_unique<FilterCursor>(node, probe_.open_input(node, context), std::move(plan));
  }

  void write(PlanWriter& out) const override {
    out.function(probe_.function());
    out.flag(probe_.is_ordered());
  }

 private:
  Probe probe_;
};

const bool kFilterStageRegistered = register_stage("filter", [](PlanReader& in) {
  const TracedFunction predicate{in.function(), {}};
  return filter(in.input(), predicate, in.flag());
});

}  // namespace

StagePtr filter(StagePtr input, const TracedFunction& predicate, bool ordered) {
  const size_t width = input->spec().size();
  StagePtr kept = make_stage<FilterStage>(
      "filter", with_captures(std::move(input), predicate.captures), predicate.graph, ordered);
  return predicate.captures.empty() ? kept : first_components(std::move(kept), width);
}

}  // namespace feedline::stages
