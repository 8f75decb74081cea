// Control flow: Python's branches, loops, and the stages that keep a running state.

#include <nanobind/stl/variant.h>

#include "bindings/bind.h"
#include "expr/paths.h"
#include "stages/running.h"

namespace feedline::python {
namespace {

// A failure is its code and its message.
using PlainEnding = std::variant<std::vector<PathResult>, std::pair<int, std::string>>;

// Paths has an open trace, so it must end when Python says, and not when it is collected.
struct OpenPaths {
  Paths& get() const {
    if (!paths) fail(Code::kFailedPrecondition, "these paths are closed");
    return *paths;
  }

  std::unique_ptr<Paths> paths = std::make_unique<Paths>();
};

std::vector<Value> join_paths(const OpenPaths& open, const std::vector<PlainEnding>& plain) {
  std::vector<PathEnding> endings;
  endings.reserve(plain.size());
  for (const PlainEnding& ending : plain) {
    if (const auto* failure = std::get_if<1>(&ending)) {
      endings.emplace_back(PathFailure{static_cast<Code>(failure->first), failure->second});
    } else {
      endings.emplace_back(std::get<0>(ending));
    }
  }
  return open.get().join(endings);
}

}  // namespace

const bool kFlowBound = register_bindings([](nb::module_& module) {
  using stages::DatasetFunction;

  nb::class_<OpenPaths>(module, "Paths")
      .def(nb::init<>())
      .def("add", [](const OpenPaths& open, const TracedFunction& run,
                     const std::vector<bool>& answers) { return open.get().add(run, answers); })
      .def("join", join_paths)
      .def("close", [](OpenPaths& open) { open.paths.reset(); });
  module.def("mark_decision", mark_decision);
  module.def("captures_of", [](const TracedFunction& function) { return function.captures; });
  module.def("bindings_of", [](const DatasetFunction& function) { return function.bindings; });
  module.def("with_bindings", [](const DatasetFunction& function, const TracedFunction& bindings) {
    return DatasetFunction{bindings, function.scope, function.inner};
  });

  module.def("scan", [](const Plan& input, const std::vector<Value>& initial_state,
                        const TracedFunction& step) {
    return Plan{stages::scan(input.stage, initial_state, step)};
  });
  module.def("take_while", method(stages::take_while));
  module.def("unique", method(stages::unique));
});

}  // namespace feedline::python
