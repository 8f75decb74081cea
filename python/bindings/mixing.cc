// Mixing and splitting, and the sources whose length the user gives.

#include "stages/mixing.h"

#include "bindings/bind.h"
#include "bindings/user_code.h"
#include "stages/drawn_order.h"
#include "stages/lengths.h"

namespace feedline::python {
namespace {

using MixedPlans = std::vector<Plan>;
using MixWeights = std::vector<double>;

struct SharedCallLock {
  std::shared_ptr<stages::CallLock> lock = std::make_shared<stages::CallLock>();
};

void bind_mixes(nb::module_& module) {
  const nb::arg required;
  const auto optional = nb::arg().none();
  module.def(
      "random",
      [](std::optional<int64_t> seed, bool rerandomize) {
        return Plan{stages::random(seed, rerandomize)};
      },
      optional, required);
  module.def(
      "sample_from_datasets",
      [](const MixedPlans& inputs, const MixWeights& weights, const Plan* varying,
         std::optional<int64_t> seed, bool stop_on_empty, bool rerandomize) {
        const stages::MixOptions options{seed, stop_on_empty, rerandomize};
        return Plan{varying
                        ? stages::sample_from_datasets(stages_of(inputs), varying->stage, options)
                        : stages::sample_from_datasets(stages_of(inputs), weights, options)};
      },
      required, required, optional, optional, required, required);
  module.def("choose_from_datasets", [](const MixedPlans& inputs, const Plan& choices, bool stop) {
    return Plan{stages::choose_from_datasets(stages_of(inputs), choices.stage, stop)};
  });
  module.def("rejection_resample", method(stages::rejection_resample), required, required, required,
             optional);
  module.def("split", [](const Plan& input, const MixWeights& fractions, int64_t seed) {
    MixedPlans parts;
    for (StagePtr& part : stages::split(input.stage, fractions, seed)) {
      parts.push_back({std::move(part)});
    }
    return parts;
  });
  module.def("note_cut", [](const Plan& cut) { return stages::note_cut(cut.stage); });
}

void bind_given_lengths(nb::module_& module) {
  const nb::arg required;
  module.def("assert_cardinality", method(stages::assert_cardinality));
  module.def("from_list", [](const std::vector<std::vector<Value>>& listed) {
    std::vector<Element> elements(listed.size());
    for (size_t i = 0; i < listed.size(); ++i) {
      for (const Value& value : listed[i]) elements[i].push_back(value.tensor());
    }
    return Plan{stages::from_list(std::move(elements))};
  });
  nb::class_<SharedCallLock>(module, "CallLock", nb::is_weak_referenceable()).def(nb::init<>());
  module.def(
      "from_indexable",
      [](nb::handle get, std::string description, const Signature& signature, int64_t length,
         std::optional<int64_t> parallel_calls, const SharedCallLock& shared) {
        return Plan{stages::from_indexable(make_callback(get, std::move(description), signature),
                                           signature.spec, length, parallel_calls, shared.lock)};
      },
      required, required, required, required, nb::arg().none(), required);
}

const bool kMixingBound = register_bindings(bind_mixes) && register_bindings(bind_given_lengths);

}  // namespace
}  // namespace feedline::python
