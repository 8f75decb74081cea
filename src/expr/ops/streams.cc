#include "expr/ops/streams.h"

#include <numeric>

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

void check_stateless_seed(const TensorSpec& spec) {
  require_integers(spec.dtype, "seed");
  if (!spec.shape.is_compatible_with({2})) invalid("seed must have shape (2,), got {}", spec.shape);
}

OpUse without_seed(OpUse use) {
  use.inputs.pop_back();
  return use;
}

// Runs the random op's kernel on the other inputs, with keys made from the seed.
Kernel with_keys_from_seed(Kernel kernel) {
  return [kernel = std::move(kernel), node = GraphNode(),
          slots = std::vector<Slot*>()](const Call& call) mutable {
    node.inputs.resize(call.num_inputs() - 1);
    node.outputs.resize(call.num_outputs());
    std::iota(node.inputs.begin(), node.inputs.end(), 0);
    std::iota(node.outputs.begin(), node.outputs.end(), node.inputs.size());
    slots.clear();
    for (size_t i = 0; i < node.inputs.size(); ++i) slots.push_back(&call.input_slot(i));
    for (size_t i = 0; i < node.outputs.size(); ++i) slots.push_back(&call.output(i));

    const Tensor& seed = call.input(node.inputs.size());
    check_stateless_seed(seed.spec());
    const uint64_t key = mix(mix(0, integer_at(seed, 0)), integer_at(seed, 1));
    const DrawKeys keys{.automatic = key, .named = key};
    kernel(Call(slots, node, &keys, 0));
  };
}

}  // namespace

Op stateless(std::string_view name, const Op& random) {
  return {
      .name = name,
      .min_inputs = random.min_inputs + 1,
      .max_inputs = random.max_inputs + 1,
      .infer =
          [infer = random.infer](const OpUse& use) {
            check_stateless_seed(use.inputs.back()->spec);
            return infer(without_seed(use));
          },
      .prepare = [prepare = random.prepare](
                     const OpUse& use) { return with_keys_from_seed(prepare(without_seed(use))); },
  };
}

}  // namespace feedline
