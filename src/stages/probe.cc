#include "stages/probe.h"

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/stages.h"

namespace feedline::stages {

// An element that took work to compute is kept. One that is only a look-up stays a recipe.
Probe::Probe(GraphPtr function, const Stage& input, bool ordered)
    : function_(std::move(function)),
      ordered_(ordered && function_->has_op_with(Op::kUserCode)),
      mapping_(ordered_ || !input.traits().owes_work
                   ? function_
                   : with_inputs_as_outputs(*function_, function_->inputs.size()),
               0, /*is_probe=*/true),
      spec_(mapping_.function()->spec_of(mapping_.function()->outputs)) {
  require_takes(*function_, input.spec());
}

void Probe::require_predicate() const {
  const ElementSpec verdict = function_->spec_of(function_->outputs);
  if (verdict.size() != 1 || verdict[0].dtype != DType::kBool || verdict[0].shape.rank() > 0) {
    fail(Code::kWrongType, "the predicate must give one bool scalar, got {}", describe(verdict));
  }
}

std::string Probe::notes(Rewriting rewriting) const {
  return mapping_.calls_user_code() ? "" : "native: " + list_ops({&function_, 1}, rewriting);
}

CursorPtr Probe::open_input(Node& node, const Context& context) const {
  return ordered_ ? open_forced(node, context) : node.input().open(context);
}

ReadAhead::Plan Probe::plan(Mapper& mapper, const Context& context) const {
  ReadAhead::Plan plan{.spec = &spec_,
                       .traits = mapper.node().stage().input().traits(),
                       .ordered = ordered_,
                       .probe = mapper.probe(context)};
  plan.traits.owes_work = true;
  plan.traits.owes_user_code = plan.traits.owes_user_code || mapping_.calls_user_code();
  plan.traits.owes_io = plan.traits.owes_io || function_->has_op_with(Op::kIo);
  return plan;
}

ProbingStage::ProbingStage(std::string_view kind, StagePtr source, GraphPtr function, bool ordered)
    : Stage(kind, Role::kBarrier, {std::move(source)}),
      probe_(std::move(function), input(), ordered) {
  make_random(probe_.function());
  traits_.settle();
  traits_.has_user_code = traits_.has_user_code || probe_.mapping().calls_user_code();
  if (probe_.is_ordered()) {
    traits_.has_ordered_code = true;
    traits_.lookahead = traits_.prefetch = 0;
  }
}

Recipe ProbingStage::read_work(Node& node, RecipeReader& in) const {
  in.index(1);  // See Mapping::is_probe().
  return node.state<Mapper>(probe_.mapping()).read(in);
}

ReadAhead::Plan Probed::in_columns(ReadAhead::Plan plan) {
  // If a column of verdicts alone fails, it is computed again row by row, which user code must not
  // be.
  const bool may_repeat_user_code = plan.spec->size() == 1 && plan.traits.owes_user_code;
  if (plan.spec->back().shape.rank() == 0 && !may_repeat_user_code) {
    plan.layout = Chunk::Layout::kColumn;
  }
  return plan;
}

const Tensor& Probed::verdicts() const {
  return chunk_.column ? chunk_.column : chunk_.outcomes[index_].values.back();
}

bool Probed::passes(const Node& node) {
  if (has_failed()) return true;
  try {
    if (!is_in_column() && verdicts().shape().rank() != 0) {
      invalid("the predicate must give a scalar, got shape {}", verdicts().shape());
    }
  } catch (const Error&) {
    fail_in(node);
    return true;
  }
  return verdicts().data<bool>()[place()];
}

void Probed::fail_in(const Node& node) {
  const Recipe& recipe = chunk_.recipes[index_];
  error_ = capture_error(node.label(), recipe.form->origin(recipe));
}

Recipe Probed::take() {
  if (error_) return hold({{}, error_});
  Recipe& recipe = chunk_.recipes[index_];
  if (chunk_.outcomes.empty()) return std::move(recipe);
  Outcome& outcome = chunk_.outcomes[index_];
  if (!chunk_.column) outcome.values.pop_back();
  return outcome.values.empty() ? std::move(recipe) : hold(std::move(outcome), recipe);
}

GraphPtr with_inputs_as_outputs(const Graph& function, size_t count) {
  auto graph = std::make_shared<Graph>(function);
  const auto inputs = std::span(function.inputs).first(count);
  graph->outputs.insert(graph->outputs.begin(), inputs.begin(), inputs.end());
  return graph;
}

StagePtr first_components(StagePtr input, size_t count) {
  const auto trace = Trace::begin("drop_captures", input->spec());
  const std::vector<Value> components = trace->arguments();
  return map(std::move(input), trace->finish(std::span(components).first(count)), std::nullopt);
}

}  // namespace feedline::stages
