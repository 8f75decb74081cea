// Sources of records, and the writer.

#include "api/indexed.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "io/tfrecord_writer.h"
#include "stages/records.h"

namespace feedline::python {

const bool kFilesBound = register_bindings([](nb::module_& module) {
  using stages::NamedFormat;
  nb::class_<NamedFormat>(module, "RecordFormat")
      .def("__init__",
           [](NamedFormat* self, std::string_view name, const nb::kwargs& attributes) {
             new (self) NamedFormat(name, in_context(name, [&] { return to_attrs(attributes); }));
           })
      .def("records", [](const NamedFormat& self,
                         const Plan& paths) { return Plan{stages::records(paths.stage, self)}; })
      .def(
          "interleaved",
          [](const NamedFormat& self, const Plan& shards, int64_t cycle_length,
             int64_t block_length, std::optional<int64_t> length) {
            return Plan{stages::interleaved_records(shards.stage, self,
                                                    {cycle_length, block_length}, length)};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none());

  module.def("indexed", [](const Plan& plan, std::string_view caller) {
    const WithoutGil released;
    return Plan{in_context(caller, [&] { return indexed(plan.stage, check_signals); })};
  });

  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<TFRecordWriter>(module, "TFRecordWriter")
      .def("__init__",
           [](TFRecordWriter* self, const nb::bytes& path, int compression) {
             const std::string name = as_string(path);
             const WithoutGil released;
             new (self) TFRecordWriter(name, static_cast<Compression>(compression));
           })
      .def("write",
           [](TFRecordWriter& self, const nb::bytes& record) {
             const std::string_view bytes = as_view(record);
             const WithoutGil released;
             self.write(bytes);
           })
      .def("flush", &TFRecordWriter::flush, without_gil)
      .def("close", &TFRecordWriter::close, without_gil);
});

}  // namespace feedline::python
