#include "stages/barrier.h"
#include "stages/outer.h"
#include "stages/probe.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class FilterCursor final : public BarrierCursor {
 public:
  FilterCursor(Node& node, CursorPtr input, ReadAhead::Plan plan)
      : BarrierCursor(node, std::move(input), std::move(plan)), node_(node) {}

 private:
  size_t emit(Chunk& chunk, Recipes& out) override {
    if (chunk.outcomes.empty()) {
      for (size_t i = 0; i < chunk.computed; ++i) {
        if (chunk.column.data<bool>()[i]) out.push_back(std::move(chunk.recipes[i]));
      }
      return chunk.input_bytes / chunk.computed * out.size();
    }
    size_t bytes = 0;
    for (size_t i = 0; i < chunk.computed; ++i) {
      Probed element(chunk, i);
      if (!passes(element)) continue;
      bytes += memory_size(chunk.outcomes[i].values);
      out.push_back(element.take());
    }
    return bytes + (chunk.input_bytes / chunk.computed * out.size());
  }

  // An error does.
  bool passes(Probed& element) const {
    if (element.has_failed()) return true;
    const Tensor& verdicts = element.verdicts();
    try {
      if (!element.is_in_column() && verdicts.shape().rank() != 0) {
        invalid("the predicate must give a scalar, got shape {}", verdicts.shape());
      }
    } catch (const Error&) {
      element.fail_in(node_);
      return true;
    }
    return verdicts.data<bool>()[element.place()];
  }

  Node& node_;
};

class FilterStage final : public Stage {
 public:
  FilterStage(StagePtr source, GraphPtr predicate, bool ordered)
      : Stage("filter", Role::kBarrier, {std::move(source)}),
        probe_(std::move(predicate), input(), ordered) {
    probe_.require_predicate();
    if (cardinality_ != 0) cardinality_ = kUnknownCardinality;
    make_random(probe_.function());
    probe_.settle(traits_);
  }

  std::string arguments() const override { return probe_.is_ordered() ? "in order" : ""; }
  uint64_t content_hash() const override { return probe_.mapping().hash(); }
  std::string function_name() const override { return probe_.function().name; }
  std::vector<UserCodePtr> user_code() const override { return probe_.function().user_code(); }
  std::string notes(Rewriting rewriting) const override { return probe_.notes(rewriting); }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    ReadAhead::Plan plan =
        Probed::in_columns(probe_.plan(node.state<Mapper>(probe_.mapping()), context));
    return std::make_unique<FilterCursor>(node, probe_.open_input(node, context), std::move(plan));
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override { return probe_.read(node, in); }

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
