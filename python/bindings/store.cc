// File caches, snapshots and saved datasets.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "api/save.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "io/source_log.h"
#include "plan/store_key.h"
#include "stages/store/stored.h"

namespace feedline::python {

const bool kStoreBound = register_bindings([](nb::module_& module) {
  using Version = std::optional<std::string>;
  const nb::arg required;
  const auto optional = nb::arg().none();
  nb::class_<SourceLog>(module, "SourceLog")
      .def_static("current", SourceLog::current)
      .def_static("during",
                  [](nb::handle function) {
                    const auto log = std::make_shared<SourceLog>();
                    log->pass_on();
                    const SourceLog::Scope logged(log.get());
                    return call_python(function);
                  })
      .def("pass_on", &SourceLog::pass_on);
  module.def(
      "store_key",
      [](const Plan& plan, const Version& version) {
        const WithoutGil released;
        return store_key(*plan.stage, version, check_signals);
      },
      required, optional);
  module.def(
      "file_cache",
      [](const Plan& plan, bool is_snapshot, const nb::bytes& path, bool compress,
         const Version& version) {
        const stages::CacheRequest request{is_snapshot, as_string(path), compress, version};
        const WithoutGil released;
        return Plan{stages::file_cache(plan.stage, request, check_signals)};
      },
      required, required, required, required, optional);
  module.def("save", [](const Plan& plan, const Options& options, const nb::bytes& path,
                        const std::string& structure, bool compress, bool has_shards) {
    const SaveRequest request{as_string(path), structure, compress, has_shards};
    const WithoutGil released;
    save_plan(plan.stage, options, request, check_signals);
  });
  module.def("load", [](const nb::bytes& path, bool by_shard) {
    const std::string name = as_string(path);
    const stages::Loaded loaded = [&] {
      const WithoutGil released;
      return stages::load(name, by_shard, check_signals);
    }();
    return std::tuple(Plan{loaded.stage}, as_python_bytes(loaded.structure), loaded.shard_sizes);
  });
});

}  // namespace feedline::python
