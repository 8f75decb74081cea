// JSON Lines, tar shards and Parquet.

#include <nanobind/stl/map.h>

#include "base/dtypes.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "bindings/user_code.h"
#include "expr/ops/json_fields.h"
#include "io/json/json_survey.h"
#include "io/tar_samples.h"
#include "stages/parquet/parquet.h"

namespace feedline::python {
namespace {

std::vector<std::pair<JsonPath, PlainSpec>> survey_json(const std::vector<nb::bytes>& files,
                                                        std::vector<std::string> columns,
                                                        const std::map<std::string, int>& dtypes,
                                                        std::optional<int64_t> sample_bytes) {
  JsonOptions options{std::move(columns)};
  for (const auto& [name, number] : dtypes) options.dtypes[name] = dtype_from_number(number);
  if (sample_bytes) options.sample_bytes = *sample_bytes;
  const std::vector<std::string> paths = as_strings(files);
  const WithoutGil released;
  std::vector<std::pair<JsonPath, PlainSpec>> fields;
  for (const auto& [path, spec] :
       in_context("jsonl", [&] { return survey_json_files(paths, options, check_signals); })) {
    fields.emplace_back(path, to_plain(spec));
  }
  return fields;
}

std::vector<nb::bytes> survey_tar(const std::vector<nb::bytes>& files) {
  const std::vector<std::string> paths = as_strings(files);
  const std::vector<std::string> found = in_context("webdataset", [&] {
    const WithoutGil released;
    return survey_tar_extensions(paths, check_signals);
  });
  std::vector<nb::bytes> extensions;
  extensions.reserve(found.size());
  for (const std::string& each : found) extensions.push_back(as_python_bytes(each));
  return extensions;
}

}  // namespace

const bool kFormatsBound = register_bindings([](nb::module_& module) {
  nb::class_<Field>(module, "Field")
      .def(
          "__init__",
          [](Field* self, std::vector<std::string> path, const PlainSpec& spec, const Value* given,
             bool is_inferred) {
            new (self) Field(make_field(std::move(path), from_plain({spec})[0],
                                        given ? given->tensor() : Tensor(), is_inferred));
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg());

  module.def("survey_json", survey_json, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("parse_json_line", [](const Value& line, const std::vector<Field>& fields) {
    return parse_json_line(line, fields);
  });
  module.def("survey_tar", survey_tar);

  using stages::ParquetFile;
  nb::class_<ParquetFile>(module, "ParquetFile")
      .def("__init__",
           [](ParquetFile* self, const nb::bytes& path) {
             const std::string name = as_string(path);
             const WithoutGil released;
             new (self)
                 ParquetFile(in_context("parquet", [&] { return ParquetFile::look_at(name); }));
           })
      .def_rw("group_rows", &ParquetFile::group_rows);
  module.def(
      "parquet",
      [](std::vector<ParquetFile> files, std::vector<Field> fields, nb::handle decode,
         const Signature& signature, bool shuffle, std::optional<int64_t> seed) {
        return Plan{stages::parquet(
            {std::move(files), std::move(fields), make_callback(decode, "pyarrow", signature)},
            shuffle, seed)};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
});

}  // namespace feedline::python
