// Plans, and the functions that make them.

#include "stages/stages.h"

#include "base/dtypes.h"
#include "bindings/bind.h"
#include "bindings/errors.h"
#include "bindings/padding.h"
#include "bindings/user_code.h"
#include "plan/explain.h"

namespace feedline::python {
namespace {

using stages::Count;
using stages::DatasetFunction;
using Values = std::vector<Value>;

Plan padded_batch(const Plan& input, const Count& size, const PaddedDims& dims,
                  const PaddingValues& values, bool drop_remainder) {
  const stages::RowPadding padding = row_padding("padded_batch", dims, values);
  return {stages::padded_batch(input.stage, size, padding.shapes, padding.values, drop_remainder)};
}

void bind_sources(nb::class_<Plan>& plan) {
  plan.def_static("from_tensor_slices",
                  [](const Values& values) { return Plan{stages::from_tensor_slices(values)}; })
      .def_static("from_tensors",
                  [](const Values& values) { return Plan{stages::from_tensors(values)}; })
      .def_static("from_generator",
                  [](nb::handle source, std::string description, const Signature& signature,
                     const Values& arguments) {
                    return Plan{stages::from_generator(
                        make_generator(source, std::move(description), signature), signature.spec,
                        arguments)};
                  })
      .def_static("range",
                  [](const Count& start, const Count& stop, const Count& step, int dtype) {
                    return Plan{stages::range(start, stop, step, dtype_from_number(dtype))};
                  })
      .def_static("counter",
                  [](const Count& start, const Count& step, int dtype) {
                    return Plan{stages::counter(start, step, dtype_from_number(dtype))};
                  })
      .def_static("zip", [](const std::vector<Plan>& plans) {
        return Plan{stages::zip(stages_of(plans))};
      });
}

}  // namespace

const bool kStagesBound = register_bindings([](nb::module_& module) {
  nb::class_<Count>(module, "Count").def(nb::init<const Value&, std::string_view>());
  nb::class_<DatasetFunction>(module, "DatasetFunction")
      .def_static("finish", [](Trace& trace, const Plan& inner) {
        return DatasetFunction::finish(trace, inner.stage);
      });

  nb::class_<Plan> plan(module, "Plan");
  bind_sources(plan);
  const nb::arg required;
  const auto optional = nb::arg().none();
  plan.def_prop_ro("spec", [](const Plan& self) { return to_plain(self.stage->spec()); })
      .def_prop_ro("cardinality", [](const Plan& self) { return self.stage->cardinality(); })
      .def_prop_ro("is_inner", [](const Plan& self) { return self.stage->is_inner(); })
      .def_prop_ro("replica",
                   [](const Plan& self) -> std::optional<std::pair<int64_t, int64_t>> {
                     const std::optional<Sharing>& sharing = self.stage->sharing();
                     if (!sharing) return std::nullopt;
                     return std::pair(sharing->replica.count, sharing->replica.rank);
                   })
      .def_prop_ro(
          "is_by_source",
          [](const Plan& self) { return self.stage->sharing().value_or(Sharing()).by_source; })
      .def("explain", [](const Plan& self,
                         bool optimize) { return to_python_text(explain(*self.stage, optimize)); })
      .def("concatenate",
           [](const Plan& self, const Plan& other) {
             return Plan{stages::concatenate(self.stage, other.stage)};
           })
      .def("ignore_errors", method(stages::ignore_errors))
      .def("map", method(stages::map), required, optional)
      .def("filter", method(stages::filter))
      .def("flat_map", method(stages::flat_map))
      .def("interleave", method(stages::interleave), required, required, required, optional)
      .def("shuffle", method(stages::shuffle), required, optional, required)
      .def("global_shuffle", method(stages::global_shuffle), optional, required)
      .def("repeat", method(stages::repeat))
      .def("take", method(stages::take))
      .def("skip", method(stages::skip))
      .def("shard", method(stages::shard))
      .def("batch", method(stages::batch))
      .def("padded_batch", padded_batch)
      .def("unbatch", method(stages::unbatch))
      .def("enumerate", method(stages::enumerate))
      .def("prefetch", method(stages::prefetch))
      .def("cache", method(stages::cache));
});

}  // namespace feedline::python
