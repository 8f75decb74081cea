#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/gil.h"
#include "plan/stage.h"

// The parts of the module feedline._core. python/feedline/_core.pyi lists what they define.
namespace feedline::python {

// Adds a part. Call it to initialise a constant at namespace scope. Parts are added in no
// particular order.
bool register_bindings(void (*bind)(nb::module_&));

// A TensorSpec as Python passes it: a dtype's number, and dimensions with -1 for unknown ones.
using PlainSpec = std::pair<int, std::optional<std::vector<int64_t>>>;

PlainSpec to_plain(const TensorSpec& spec);
std::vector<PlainSpec> to_plain(const ElementSpec& spec);
ElementSpec from_plain(const std::vector<PlainSpec>& spec);

// An argument of None is left out.
Attrs to_attrs(const nb::kwargs& arguments);

// The user can write to any concrete tensor through NumPy, so a graph keeps copies.
std::vector<Value> with_private_constants(std::vector<Value> values);

// What Python calls a Stage.
struct Plan {
  StagePtr stage;
};

std::vector<StagePtr> stages_of(const std::vector<Plan>& plans);

// Binds a factory whose first argument is the input, so that it takes and gives a Plan.
template <class Input, class... Arguments>
auto method(StagePtr (*factory)(Input, Arguments...)) {
  return [factory](const Plan& plan, Arguments... arguments) {
    return Plan{factory(plan.stage, std::forward<Arguments>(arguments)...)};
  };
}

}  // namespace feedline::python
