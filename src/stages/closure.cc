#include "stages/closure.h"

#include <algorithm>

#include "expr/trace.h"
#include "plan/held.h"
#include "stages/stages.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

using Traces = std::vector<std::shared_ptr<Trace>>;

// Whatever opens it binds its scope, so to the stages after it, it depends on no function.
class ClosureStage final : public Stage {
 public:
  ClosureStage(StagePtr dataset, ScopePtr scope)
      : Stage("closure", Role::kHint, {std::move(dataset)}), scope_(std::move(scope)) {
    close_scope(scope_.get());
  }

  static const ScopePtr& scope_of(const Stage& closure) {
    const auto* stage = dynamic_cast<const ClosureStage*>(&closure);
    if (!stage) invalid("expected a closure, got {}", closure.kind());
    return stage->scope_;
  }

  void write(PlanWriter& out) const override { out.scope(scope_); }

 private:
  ScopePtr scope_;
};

StagePtr closed(StagePtr dataset, ScopePtr scope) {
  return std::make_shared<ClosureStage>(std::move(dataset), std::move(scope));
}

const bool kClosureStageRegistered =
    register_stage("closure", [](PlanReader& in) { return closed(in.input(), in.scope()); });

// The open traces whose values a dataset reads.
Traces traces_read_by(const StagePtr& dataset) {
  const Traces open = list_open_traces();
  const auto reads_more_than_all_but = [&](const Trace* spared) {
    StagePtr rest = dataset;
    for (const auto& trace : open) {
      if (trace.get() != spared) rest = closed(rest, trace->scope());
    }
    return rest->is_inner();
  };
  if (reads_more_than_all_but(nullptr)) {
    fail(Code::kFailedPrecondition,
         "a dataset was used outside the function, or the branch of cond, whose tensors it reads");
  }
  Traces read = open;
  std::erase_if(read, [&](const auto& trace) { return !reads_more_than_all_but(trace.get()); });
  return read;
}

// A closure has one scope, so a new one hands each of the functions its share of the components.
CapturedDataset capture_from_several(StagePtr dataset, const Traces& traces) {
  std::vector<Value> components;
  ElementSpec spec;
  for (const auto& trace : traces) {
    for (const Value& value : trace->bound_values()) {
      components.push_back(value);
      spec.push_back(value.spec());
    }
  }
  return with_trace("", spec, [&](Trace& all) -> CapturedDataset {
    const std::vector<Value> arguments = all.arguments();
    for (const Value& argument : arguments) all.bind(argument);
    std::span<const Value> rest = arguments;
    for (const auto& trace : traces) {
      const size_t share = trace->bound_values().size();
      dataset = instantiate(closed(dataset, trace->scope()), rest.first(share));
      rest = rest.subspan(share);
    }
    return {closed(std::move(dataset), all.scope()), std::move(components)};
  });
}

}  // namespace

CapturedDataset capture(const StagePtr& dataset) {
  if (!dataset->is_inner()) {
    return {closed(dataset, std::make_shared<Scope>()), {Value(Tensor::scalar<int64_t>(0))}};
  }
  const Traces traces = traces_read_by(dataset);
  if (traces.size() > 1) return capture_from_several(dataset, traces);
  return {closed(dataset, traces[0]->scope()), traces[0]->bound_values()};
}

StagePtr instantiate(const StagePtr& closure, std::span<const Value> components) {
  const StagePtr& dataset = closure->inputs().at(0);
  if (!dataset->is_inner()) return dataset;
  // A list's one component is the index. Its items then keep their lengths and their seeking.
  if (dataset->kind() == "select" && components.size() == 1 && !components[0].is_symbolic()) {
    const StagePtr& item = dataset->inputs().at(integer_at(components[0].tensor()));
    if (!item->is_inner() && item->spec() == dataset->spec()) return item;
  }
  return nested(from_tensors(components), closure, ClosureStage::scope_of(*closure));
}

Context context_for(const Stage& closure, Element components, uint64_t pass) {
  std::vector<int64_t> integers = integers_of(components);
  OuterElement outer{.scope = ClosureStage::scope_of(closure).get(),
                     .bindings = hold({std::move(components)}),
                     .integers = std::move(integers),
                     .pass = pass,
                     .enclosing = nullptr};
  return {pass, std::make_shared<OuterElement>(std::move(outer))};
}

std::vector<int64_t> integers_of(const Element& bindings) {
  std::vector<int64_t> integers;
  integers.reserve(bindings.size());
  for (const Tensor& value : bindings) {
    integers.push_back(is_integer(value.dtype()) && value.size() == 1 ? integer_at(value) : 0);
  }
  return integers;
}

}  // namespace feedline::stages
