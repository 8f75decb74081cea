// flat_map of a function that batches a window back into the tensors that it came from.

#include <algorithm>

#include "base/shapes.h"
#include "expr/op.h"
#include "plan/node.h"
#include "stages/rows.h"

namespace feedline::stages {
namespace {

// Whether every tensor of spec `narrow` is one of spec `wide`.
bool is_within_spec(const TensorSpec& narrow, const TensorSpec& wide) {
  return narrow.dtype == wide.dtype && common_shape(narrow.shape, wide.shape) == wide.shape;
}

// Passes on its input's recipes, with the spec and the unknown length that flat_map would have.
class RebatchedStage final : public Stage {
 public:
  RebatchedStage(StagePtr source, ElementSpec spec)
      : Stage("flat_map_windows", Role::kOrder, {std::move(source)}) {
    if (!std::ranges::equal(spec_, spec, is_within_spec)) damaged("a window has the wrong spec");
    spec_ = std::move(spec);
    cardinality_ = kUnknownCardinality;
    traits_.indexable = false;
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return pass_through(node.input().open(context));
  }

  void write(PlanWriter& out) const override { out.spec(spec_); }
};

const bool kRebatchedStageRegistered =
    register_stage("flat_map_windows", [](PlanReader& in) -> StagePtr {
      return std::make_shared<RebatchedStage>(in.input(), in.spec());
    });

}  // namespace

StagePtr flat_map_of_rebatched(const StagePtr& input, const DatasetFunction& function) {
  const auto indexes = rebatched_bindings(*function.inner, *function.scope);
  if (!indexes) return nullptr;
  const Graph& bindings = *function.bindings.graph;
  auto graph = std::make_shared<Graph>(bindings);
  graph->outputs.clear();
  for (const int index : *indexes) graph->outputs.push_back(bindings.outputs.at(index));
  const ElementSpec& spec = function.inner->spec();
  if (!std::ranges::equal(graph->spec_of(graph->outputs), spec, is_within_spec)) return nullptr;

  // With no map between them, a window is written straight into a later batch.
  const auto only_counts = [](const GraphNode& node) { return node.op->name == "count_rows"; };
  const bool is_identity = graph->outputs == graph->inputs && function.bindings.captures.empty() &&
                           std::ranges::all_of(graph->nodes, only_counts);
  return std::make_shared<RebatchedStage>(
      is_identity ? input : map(input, {std::move(graph), function.bindings.captures}, {}), spec);
}

}  // namespace feedline::stages
