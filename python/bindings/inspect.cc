// What the `feedline` command asks of the engine.

#include "api/inspect/file_kind.h"
#include "api/inspect/record_survey.h"
#include "api/inspect/sweep.h"
#include "base/utf8.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "kernels/codecs/embedded.h"

namespace feedline::python {
namespace {

nb::bytes python_bytes_of(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

std::vector<std::pair<nb::bytes, FeatureTally>> listed_tallies(
    const RecordSurvey::Tallies& tallies) {
  std::vector<std::pair<nb::bytes, FeatureTally>> listed;
  listed.reserve(tallies.size());
  for (const auto& [name, tally] : tallies) listed.emplace_back(python_bytes_of(name), tally);
  return listed;
}

void bind_file_kinds(nb::module_& module) {
  nb::class_<FileKind>(module, "FileKind")
      .def_ro("format", &FileKind::format)
      .def_ro("compression", &FileKind::compression)
      .def_ro("size", &FileKind::size)
      .def_prop_ro("detail", [](const FileKind& self) { return to_python_text(self.detail); })
      .def_prop_ro("head", [](const FileKind& self) { return python_bytes_of(self.head); });
  module.def("kind_of_file", [](const nb::bytes& path) {
    const std::string name = as_string(path);
    const WithoutGil released;
    return kind_of_file(open_file(name));
  });
  module.def("embedded_image_format", [](const nb::bytes& value) {
    return std::string(embedded_image_format({value.c_str(), value.size()}));
  });
}

void bind_record_survey(nb::module_& module) {
  nb::class_<FeatureTally>(module, "FeatureTally")
      .def_ro("records", &FeatureTally::records)
      .def_ro("least", &FeatureTally::least)
      .def_ro("most", &FeatureTally::most)
      .def_ro("least_steps", &FeatureTally::least_steps)
      .def_ro("most_steps", &FeatureTally::most_steps)
      .def_ro("strings", &FeatureTally::strings)
      .def_ro("images", &FeatureTally::images)
      .def_prop_ro("dtypes", [](const FeatureTally& self) {
        std::vector<int> numbers;
        numbers.reserve(self.dtypes.size());
        for (const DType dtype : self.dtypes) numbers.push_back(static_cast<int>(dtype));
        return numbers;
      });

  nb::class_<SurveyedFile>(module, "SurveyedFile")
      .def_ro("records", &SurveyedFile::records)
      .def_ro("is_whole", &SurveyedFile::is_whole)
      .def_ro("fraction", &SurveyedFile::fraction)
      .def_prop_ro("first_fault",
                   [](const SurveyedFile& self) { return to_python_text(self.first_fault); });

  nb::class_<RecordSurvey>(module, "RecordSurvey")
      .def(nb::init<stages::NamedFormat>())
      .def("add",
           [](RecordSurvey& self, const nb::bytes& path, uint64_t most_bytes) {
             const std::string name = as_string(path);
             const WithoutGil released;
             return self.add(name, most_bytes, check_signals);
           })
      .def_ro("records", &RecordSurvey::records)
      .def_ro("examples", &RecordSurvey::examples)
      .def_ro("others", &RecordSurvey::others)
      .def_ro("images", &RecordSurvey::images)
      .def_ro("has_more_features", &RecordSurvey::has_more_features)
      .def("features", [](const RecordSurvey& self) { return listed_tallies(self.features); })
      .def("feature_lists",
           [](const RecordSurvey& self) { return listed_tallies(self.feature_lists); });
}

// Whatever may wait for an engine thread releases the GIL, since that thread may need it.
void bind_sweep(nb::module_& module) {
  nb::class_<Sweep>(module, "Sweep")
      .def("__init__", [](Sweep* self, const Plan& plan,
                          const Options& options) { new (self) Sweep(plan.stage, options); })
      .def("advance",
           [](Sweep& self, int64_t milliseconds) -> nb::object {
             const std::optional<Sweep::Fault> fault = [&] {
               const WithoutGil released;
               return self.advance(std::chrono::milliseconds(milliseconds), check_signals);
             }();
             release_dropped_objects();
             if (!fault) return nb::none();
             return nb::make_tuple(fault->position, to_python_text(fault->stage),
                                   to_python_text(fault->message));
           })
      .def("close", &Sweep::close, nb::call_guard<WithoutGil>())
      .def_prop_ro("elements", &Sweep::elements)
      .def_prop_ro("sum", &Sweep::sum)
      .def_prop_ro("has_ended", &Sweep::has_ended);
}

}  // namespace

const bool kInspectBound = register_bindings([](nb::module_& module) {
  bind_file_kinds(module);
  bind_record_survey(module);
  bind_sweep(module);
  module.def("escape_unprintable",
             [](const nb::bytes& bytes) { return escape_unprintable(as_view(bytes)); });
});

}  // namespace feedline::python
