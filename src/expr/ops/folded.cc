// The ops that fold_geometry() makes.

#include <memory>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/picture_step.h"

namespace feedline {
namespace {

// Runs the steps of "body" on one picture.
Kernel prepare_folded_geometry(const OpUse& use) {
  const auto body = use.attrs.get<GraphPtr>("body");
  std::vector<NodeStep> steps;
  for (const GraphNode& node : body->nodes) {
    std::optional<NodeStep> step = step_of(*body, node);
    if (!step) invalid("{} cannot be folded", name_of(node));
    steps.push_back(*std::move(step));
  }
  return [body, steps = std::move(steps), slots = std::vector<Slot*>(body->values.size()),
          picture = std::make_shared<imaging::Picture>()](const Call& call) mutable {
    for (size_t i = 0; i < call.num_inputs(); ++i) slots[body->inputs[i]] = &call.input_slot(i);
    picture->reset(slots[steps[0].image]->value());
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].run(*picture, Call(slots, body->nodes[i], nullptr, 0));
    }
    picture->render(call.output());
  };
}

ValueInfo infer_member(const GraphNode& node, const std::vector<ValueInfo>& values) {
  OpUse use{.inputs = {}, .attrs = node.attrs};
  for (const ValueId id : node.inputs) use.inputs.push_back(&values[id]);
  if (!node.op->emit) return node.op->infer(use)[0];
  Shape shape;
  for (const ValueInfo* input : use.inputs) shape = broadcast_shapes(shape, input->spec.shape);
  return {.spec = {values[node.outputs[0]].spec.dtype, shape}};
}

// The last node of "body" is `shape`. No pixel is computed for it: the other nodes are traced
// again, now that their inputs are known, which leaves nothing unknown about their shapes.
Kernel prepare_folded_shape(const OpUse& use) {
  return [body = use.attrs.get<GraphPtr>("body")](const Call& call) {
    std::vector<ValueInfo> values = body->values;
    for (size_t i = 0; i < call.num_inputs(); ++i) {
      values[body->inputs[i]] = ValueInfo::of(call.input(i));
    }
    for (const GraphNode& node : body->nodes) values[node.outputs[0]] = infer_member(node, values);
    const ValueInfo& result = values[body->outputs[0]];
    std::vector<int64_t> dims;
    for (const std::optional<int64_t>& dim : result.hints) {
      if (!dim) invalid("the shape does not fit int32; use out_type=int64");
      dims.push_back(*dim);
    }
    call.output().assign(cast_tensor(Tensor::of(dims), result.spec.dtype));
  };
}

Op folded(std::string_view name, Kernel (*prepare)(const OpUse&)) {
  const auto infer = [](const OpUse&) -> std::vector<ValueInfo> {
    invalid("only a rewrite can make it");
  };
  return {name, 1, Op::kAnyNumber, Op::kFused, infer, prepare};
}

const bool kFoldedOpsRegistered = register_ops({
    folded("folded_geometry", prepare_folded_geometry),
    folded("folded_shape", prepare_folded_shape),
});

}  // namespace
}  // namespace feedline
