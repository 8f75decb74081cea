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
      if (!element.passes(node_)) continue;
      bytes += memory_size(chunk.outcomes[i].values);
      out.push_back(element.take());
    }
    return bytes + (chunk.input_bytes / chunk.computed * out.size());
  }

  Node& node_;
};

class FilterStage final : public ProbingStage {
 public:
  FilterStage(StagePtr source, GraphPtr predicate, bool ordered)
      : ProbingStage("filter", std::move(source), std::move(predicate), ordered) {
    probe_.require_predicate();
    if (cardinality_ != 0) cardinality_ = kUnknownCardinality;
  }

  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    ReadAhead::Plan plan =
        Probed::in_columns(probe_.plan(node.state<Mapper>(probe_.mapping()), context));
    return std::make_unique<FilterCursor>(node, probe_.open_input(node, context), std::move(plan));
  }

  void write(PlanWriter& out) const override {
    out.function(probe_.function());
    out.flag(probe_.is_ordered());
  }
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
