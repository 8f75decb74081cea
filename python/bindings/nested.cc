// Datasets as elements.

#include "api/consume.h"
#include "bindings/bind.h"
#include "bindings/errors.h"
#include "stages/closure.h"
#include "stages/stacked.h"

namespace feedline::python {
namespace {

using ValueList = std::vector<Value>;

ValueList reduce_epoch(const Plan& dataset, const Options& options, const ValueList& initial,
                       const TracedFunction& function) {
  Element state;
  for (const Value& value : initial) state.push_back(value.tensor());
  const WithoutGil released;
  state = reduce_now(dataset.stage, options, state, function.graph, check_signals);
  return ValueList(state.begin(), state.end());
}

void bind_stacked_datasets(nb::module_& module) {
  using stages::Count;
  using Specs = std::vector<PlainSpec>;
  module.def("stacked_spec", [](const Specs& element, int64_t least, int64_t most) {
    return to_plain(stages::stacked_spec(from_plain(element), {least, most}));
  });
  module.def("unstacked",
             [](const ValueList& stacked, const Specs& element, int64_t least, int64_t most) {
               return Plan{stages::unstacked(stacked, from_plain(element), {least, most})};
             });
  module.def("boxed", method(stages::boxed));
  module.def("window", method(stages::window));
  module.def("groups", [](const Plan& input, const TracedFunction& key, const Count& size) {
    return Plan{stages::groups(input.stage, key, size)};
  });
  module.def("groups",
             [](const Plan& input, const TracedFunction& key, const TracedFunction& size) {
               return Plan{stages::groups(input.stage, key, size)};
             });
}

void bind_closures(nb::module_& module) {
  module.def("capture", [](const Plan& dataset) {
    auto [closure, components] = stages::capture(dataset.stage);
    return std::pair(Plan{std::move(closure)}, std::move(components));
  });
  module.def("instantiate", [](const Plan& closure, const ValueList& components) {
    return Plan{stages::instantiate(closure.stage, components)};
  });
  module.def("are_alike", [](const Plan& a, const Plan& b) {
    if (a.stage == b.stage) return true;
    const SerializedPlan ours = serialize_plan(a.stage);
    const SerializedPlan theirs = serialize_plan(b.stage);
    return ours.bytes == theirs.bytes && ours.user_code == theirs.user_code;
  });
  module.def("select", [](const std::vector<Plan>& choices, const stages::Count& index) {
    return Plan{stages::select(stages_of(choices), index)};
  });
}

}  // namespace

const bool kNestedBound = register_bindings([](nb::module_& module) {
  bind_stacked_datasets(module);
  bind_closures(module);
  module.def("calls_user_code",
             [](const Plan& plan) { return plan.stage->traits().has_user_code; });
  module.def("calls_user_code",
             [](const TracedFunction& function) { return !function.graph->user_code().empty(); });
  module.def("reduce", [](const Plan& dataset, ValueList initial, const TracedFunction& function) {
    return apply_reduce(dataset.stage, with_private_constants(std::move(initial)), function);
  });
  module.def("reduce_now", reduce_epoch);
  module.def("single_element", [](const Plan& plan) { return apply_single_element(plan.stage); });
  module.def("cardinality", [](const Plan& plan) { return apply_cardinality(plan.stage); });
});

}  // namespace feedline::python
