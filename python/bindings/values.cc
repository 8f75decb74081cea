// Tensors, ops and tracing.

#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>

#include "base/dtypes.h"
#include "bindings/arrays.h"
#include "bindings/bind.h"
#include "bindings/user_code.h"
#include "expr/trace.h"
#include "kernels/convert.h"

namespace feedline::python {
namespace {

using Values = std::vector<Value>;

Values apply(std::string_view name, Values inputs, const nb::kwargs& arguments) {
  constexpr size_t kWorthReleasingGil = size_t{256} << 10;
  Attrs attrs = in_context(name, [&] { return to_attrs(arguments); });
  if (Trace::current())
    return apply_op(name, with_private_constants(std::move(inputs)), std::move(attrs));
  std::optional<WithoutGil> released;
  if (!inputs.empty()) {
    const Tensor& first = inputs[0].info().constant;
    // A string may be an image to decode, or the name of a file to read.
    if (first.dtype() == DType::kString || first.byte_size() > kWorthReleasingGil)
      released.emplace();
  }
  return apply_op(name, inputs, std::move(attrs));
}

Values call(nb::handle function, std::string description, const Signature& signature,
            Values inputs) {
  return apply_op("call", with_private_constants(std::move(inputs)),
                  {{"callback", make_callback(function, std::move(description), signature)},
                   {"outputs", signature.spec}});
}

// NumPy exports every other dtype.
nb::object export_bfloat16(const Value& value) {
  auto* tensor = new Tensor(value.tensor());
  const nb::capsule owner(tensor, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<size_t> dims(tensor->shape().begin(), tensor->shape().end());
  const nb::dlpack::dtype dtype{static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
  return nb::cast(nb::ndarray<>(tensor->mutable_data(), dims.size(), dims.data(), owner, nullptr,
                                dtype, nb::device::cpu::value),
                  nb::rv_policy::reference);
}

}  // namespace

const bool kValuesBound = register_bindings([](nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_static(
          "from_array",
          [](nb::handle array, bool may_borrow) { return Value(from_array(array, may_borrow)); })
      .def_prop_ro("dtype", [](const Value& value) { return static_cast<int>(value.spec().dtype); })
      .def_prop_ro("dims", [](const Value& value) { return to_plain(value.spec()).second; })
      .def_prop_ro("is_symbolic", &Value::is_symbolic)
      .def("array", [](const Value& value) { return to_array(value.tensor()); })
      .def("numpy", [](const Value& value) { return to_numpy(value.tensor()); })
      .def("export_bfloat16", export_bfloat16)
      .def("copy", [](const Value& value) { return with_private_constants({value})[0]; })
      .def("convert_exactly", [](const Value& value, int dtype) {
        return Value(convert_exactly(value.tensor(), dtype_from_number(dtype)));
      });

  nb::class_<Signature>(module, "Signature")
      .def(
          "__init__",
          [](Signature* self, nb::handle arguments, bool as_numpy, nb::handle results,
             const std::vector<PlainSpec>& spec) {
            new (self) Signature{Nesting(arguments), as_numpy, Nesting(results), from_plain(spec),
                                 SharedObject(nb::make_tuple(arguments, as_numpy, results, spec))};
          },
          nb::arg("arguments"), nb::arg("as_numpy"), nb::arg("results").none(), nb::arg("spec"));

  nb::class_<TracedFunction>(module, "Function").def_prop_ro("spec", [](const TracedFunction& f) {
    return to_plain(f.graph->spec_of(f.graph->outputs));
  });

  nb::class_<Trace>(module, "Trace")
      .def_static("begin",
                  [](std::string name, const std::vector<PlainSpec>& spec) {
                    return Trace::begin(std::move(name), from_plain(spec));
                  })
      .def_static("begin_branch", Trace::begin_branch)
      .def("arguments", &Trace::arguments)
      .def("finish",
           [](Trace& trace, Values outputs) {
             return trace.finish(with_private_constants(std::move(outputs)));
           })
      .def("abandon", &Trace::abandon);

  module.def("apply", apply);
  module.def("call", call);
  module.def("cond", apply_cond);
  module.def("cond_choice", [](const Value& predicate) { return cond_choice(predicate.tensor()); });
});

}  // namespace feedline::python
