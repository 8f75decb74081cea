#include <nanobind/stl/map.h>

#include "base/dtypes.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "stages/table.h"

namespace feedline::python {
namespace {

TableOptions table_options(const nb::kwargs& given) {
  TableOptions options;
  // Leaves `field` as it is for an argument of None.
  const auto read = [&]<class T>(const char* name, T& field) {
    const nb::object value = given[name];
    if (!value.is_none() && !nb::try_cast(value, field)) {
      fail(Code::kWrongType, "csv: {} cannot be {}", name, nb::repr(value).c_str());
    }
  };
  read("columns", options.columns);
  read("missing", options.missing);
  read("encoding", options.encoding);
  read("separator", options.separator);
  read("quotes", options.quotes);
  read("decimal", options.decimal);
  read("strip", options.strip);
  read("skip_lines", options.skip_lines);
  read("header", options.header);
  read("names", options.names);
  read("comment", options.comment);
  read("footer", options.footer);
  read("sample_bytes", options.sample_bytes);

  std::optional<int64_t> dtype;
  std::map<std::string, int64_t> dtypes;
  std::map<std::string, const Value*> defaults;
  read("dtype", dtype);
  read("dtypes", dtypes);
  read("defaults", defaults);
  if (dtype) options.dtype = dtype_from_number(*dtype);
  for (const auto& [name, number] : dtypes) options.dtypes[name] = dtype_from_number(number);
  for (const auto& [name, value] : defaults) options.defaults[name] = value->tensor();
  return options;
}

}  // namespace

const bool kTablesBound = register_bindings([](nb::module_& module) {
  module.def("csv_table", [](const std::vector<nb::bytes>& files, const nb::kwargs& given) {
    const std::vector<std::string> paths = as_strings(files);
    const TableOptions options = table_options(given);
    const WithoutGil released;
    stages::Table table = stages::csv_table(paths, options, check_signals);
    return std::pair(Plan{std::move(table.rows)}, std::move(table.names));
  });
});

}  // namespace feedline::python
