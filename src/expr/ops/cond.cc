// cond runs one of two graphs. Its inputs are the predicate, then each graph's inputs. decision
// and raise serve expr/paths.h, and their one input is the predicate that leads to them.

#include <array>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/program.h"

namespace feedline {
namespace {

std::array<GraphPtr, 2> branches_of(const OpUse& use) {
  return {use.attrs.get<GraphPtr>("if_true"), use.attrs.get<GraphPtr>("if_false")};
}

std::vector<ValueInfo> infer_cond(const OpUse& use) {
  require_one_bool(use.input(0).spec, "the predicate");
  const auto [if_true, if_false] = branches_of(use);
  if (use.inputs.size() != 1 + if_true->inputs.size() + if_false->inputs.size()) {
    invalid("the inputs do not match the branches");
  }
  const ElementSpec a = if_true->spec_of(if_true->outputs);
  const ElementSpec b = if_false->spec_of(if_false->outputs);
  if (!std::ranges::equal(a, b, {}, &TensorSpec::dtype, &TensorSpec::dtype)) {
    fail(Code::kWrongType, "the branches must give the same dtypes, got {} and {}", describe(a),
         describe(b));
  }
  std::vector<ValueInfo> outputs;
  outputs.reserve(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    outputs.push_back({.spec = {a[i].dtype, common_shape(a[i].shape, b[i].shape)}});
  }
  return outputs;
}

Kernel prepare_cond(const OpUse& use) {
  struct Branch {
    std::shared_ptr<Frame> frame;
    size_t first_input;
    size_t num_inputs;
  };
  std::vector<Branch> branches;
  size_t first_input = 1;
  for (const GraphPtr& graph : branches_of(use)) {
    auto frame = std::make_shared<Frame>(std::make_shared<Program>(graph));
    branches.push_back({std::move(frame), first_input, graph->inputs.size()});
    first_input += graph->inputs.size();
  }
  return [branches = std::move(branches)](const Call& call) {
    if (call.input(0).size() != 1) require_one_bool(call.input(0).spec(), "the predicate");
    const Branch& branch = branches[*call.input(0).data<bool>() ? 0 : 1];
    for (size_t i = 0; i < branch.num_inputs; ++i) {
      branch.frame->bind_input(i, call.input_slot(branch.first_input + i));
    }
    for (size_t i = 0; i < call.num_outputs(); ++i) branch.frame->bind_output(i, call.output(i));
    branch.frame->run(call.keys(), call.draw());
  };
}

std::vector<ValueInfo> infer_decision(const OpUse& use) {
  require_one_bool(use.input(0).spec, "the predicate");
  return {};
}

Error error_to_raise(const Attrs& attrs) {
  const auto code = attrs.get<int64_t>("code");
  if (code < 0 || code > static_cast<int64_t>(Code::kUnimplemented)) invalid("no code is {}", code);
  return {static_cast<Code>(code), attrs.get<std::string>("message")};
}

std::vector<ValueInfo> infer_raise(const OpUse& use) {
  error_to_raise(use.attrs);
  return {};
}

Kernel prepare_raise(const OpUse& use) {
  return [attrs = use.attrs](const Call&) { throw error_to_raise(attrs); };
}

const bool kCondOpsRegistered = register_ops({
    {.name = "cond", .max_inputs = Op::kAnyNumber, .infer = infer_cond, .prepare = prepare_cond},
    {.name = "decision", .infer = infer_decision, .prepare = always([](const Call&) {})},
    {.name = "raise", .flags = Op::kEffect, .infer = infer_raise, .prepare = prepare_raise},
});

}  // namespace
}  // namespace feedline
