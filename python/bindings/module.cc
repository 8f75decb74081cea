#include "base/limits.h"
#include "base/random.h"
#include "bindings/arrays.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "bindings/hooks.h"
#include "io/idx.h"

namespace feedline::python {
namespace {

std::vector<void (*)(nb::module_&)>& module_parts() {
  static std::vector<void (*)(nb::module_&)> parts;
  return parts;
}

}  // namespace

bool register_bindings(void (*bind)(nb::module_&)) {
  module_parts().push_back(bind);
  return true;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // A thread that was abandoned in user code holds objects.
  import_numpy();
  install_error_handling();
  for (const auto bind : module_parts()) bind(module);

  module.def("set_hooks", [](nb::object tensor_type, nb::object own_error, nb::object to_value,
                             nb::object make_error, nb::object hand_over, nb::object warn) {
    hooks() = {tensor_type.release(), own_error.release(), to_value.release(),
               make_error.release(),  hand_over.release(), warn.release()};
  });
  module.def("begin_exit", begin_exit);
  module.def("set_seed", set_global_seed, nb::arg("seed").none());
  module.def("get_limit", [](int which) { return limit(static_cast<Limit>(which)); });
  module.def("set_limit",
             [](int which, int64_t value) { set_limit(static_cast<Limit>(which), value); });
  module.def("read_idx", [](const nb::bytes& path) {
    const std::string name = as_string(path);
    const WithoutGil released;
    return Value(read_idx(name));
  });
}

}  // namespace feedline::python
