#include "plan/held.h"
#include "stages/barrier.h"
#include "stages/mapping.h"
#include "stages/outer.h"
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
        outcome.values.pop_back();
        bytes += memory_size(outcome.values);
        out.push_back(outcome.values.empty() ? std::move(recipe)
                                             : hold(std::move(outcome), recipe));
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

// A function that gives `outputs` of `model`'s inputs and values.
GraphPtr with_outputs(const Graph& model, std::vector<ValueId> outputs) {
  auto graph = std::make_shared<Graph>(model);
  graph->outputs = std::move(outputs);
  return graph;
}

class FilterStage final : public Stage {
 public:
  FilterStage(StagePtr source, GraphPtr predicate, bool ordered)
      : Stage("filter", Role::kBarrier, {std::move(source)}),
        predicate_(std::move(predicate)),
        ordered_(ordered && predicate_->has_op_with(Op::kUserCode)),
        mapping_(make_probe(), 0),
        probe_spec_(mapping_.function()->spec_of(mapping_.function()->outputs)) {
    if (cardinality_ != 0) cardinality_ = kUnknownCardinality;
    if (mapping_.draws()) make_random();
    traits_.settle();
    traits_.has_user_code = traits_.has_user_code || mapping_.calls_user_code();
    traits_.has_ordered_code = traits_.has_ordered_code || ordered_;
    if (ordered_) traits_.lookahead = traits_.prefetch = 0;
  }

  std::string arguments() const override { return ordered_ ? "in order" : ""; }
  uint64_t content_hash() const override { return mapping_.hash(); }
  std::string function_name() const override { return predicate_->name; }
  std::vector<UserCodePtr> user_code() const override { return predicate_->user_code(); }
  bool drops_elements() const override { return true; }

  std::string notes(Rewriting rewriting) const override {
    return mapping_.calls_user_code() ? "" : "native: " + list_ops({&predicate_, 1}, rewriting);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    ReadAhead::Plan plan{.spec = &probe_spec_,
                         .traits = input().traits(),
                         .ordered = ordered_,
                         .probe = node.state<Mapper>(mapping_).probe(context)};
    plan.traits.owes_work = true;
    plan.traits.owes_user_code = plan.traits.owes_user_code || mapping_.calls_user_code();
    plan.traits.owes_io = plan.traits.owes_io || predicate_->has_op_with(Op::kIo);
    // A column that fails is computed again row by row, which user code must not be.
    if (probe_spec_.size() == 1 && !plan.traits.owes_user_code)
      plan.layout = Chunk::Layout::kColumn;
    CursorPtr source = ordered_ ? open_forced(node, context) : node.input().open(context);
    return std::make_unique<FilterCursor>(node, std::move(source), std::move(plan));
  }

  void write(PlanWriter& out) const override {
    out.function(*predicate_);
    out.flag(ordered_);
  }

 private:
  // An element that took work to compute is kept. One that is only a look-up stays a recipe.
  GraphPtr make_probe() const {
    require_takes(*predicate_, spec_);
    const ElementSpec verdict = predicate_->spec_of(predicate_->outputs);
    if (verdict.size() != 1 || verdict[0].dtype != DType::kBool || verdict[0].shape.rank() > 0) {
      fail(Code::kWrongType, "the predicate must give one bool scalar, got {}", describe(verdict));
    }
    if (ordered_ || !traits_.owes_work) return predicate_;
    std::vector<ValueId> outputs = predicate_->inputs;
    outputs.push_back(predicate_->outputs[0]);
    return with_outputs(*predicate_, std::move(outputs));
  }

  GraphPtr predicate_;
  bool ordered_;
  Mapping mapping_;
  ElementSpec probe_spec_;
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
  if (predicate.captures.empty()) return kept;

  const auto trace = Trace::begin("drop_captures", kept->spec());
  const std::vector<Value> components = trace->arguments();
  return map(std::move(kept), trace->finish(std::span(components).first(width)), std::nullopt);
}

}  // namespace feedline::stages
