// The op that calls user code: attribute "callback", whose results must match attribute "outputs".

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

std::vector<ValueInfo> infer_call(const OpUse& use) {
  use.attrs.get<CallbackPtr>("callback");
  std::vector<ValueInfo> outputs;
  for (const TensorSpec& spec : use.attrs.get<ElementSpec>("outputs")) {
    outputs.push_back({.spec = spec});
  }
  return outputs;
}

Kernel prepare_call(const OpUse& use) {
  return [callback = use.attrs.get<CallbackPtr>("callback"),
          spec = use.attrs.get<ElementSpec>("outputs"),
          ordinal = use.attrs.find_as<int64_t>("ordinal").value_or(0)](const Call& call) {
    Element arguments;
    arguments.reserve(call.num_inputs());
    for (size_t i = 0; i < call.num_inputs(); ++i) arguments.push_back(call.input(i));
    std::optional<EagerDrawScope> draws;
    if (const DrawKeys* keys = call.keys()) {
      draws.emplace(DrawKeys{keys->for_op({}, ordinal), keys->named}, call.draw());
    }
    const Element results = callback->call(arguments);
    try {
      require_matches(spec, results);
    } catch (Error& error) {
      error.prefix(text("the result of {}", callback->describe()));
      throw;
    }
    for (size_t i = 0; i < results.size(); ++i) call.output(i).assign(results[i]);
  };
}

// It counts as random because the user's code may draw.
const bool kCallOpsRegistered = register_ops({
    {"call", 0, Op::kAnyNumber, Op::kRandom | Op::kEffect | Op::kUserCode, infer_call,
     prepare_call},
});

}  // namespace
}  // namespace feedline
