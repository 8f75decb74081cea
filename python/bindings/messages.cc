// The parts of reading and writing `train` messages that would be slow in Python.

#include "base/dtypes.h"
#include "bindings/arrays.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "io/example.h"
#include "io/protobuf.h"
#include "io/varints.h"

namespace feedline::python {
namespace {

nb::list split_message(const nb::bytes& message) {
  nb::list parts;
  protobuf::checked([&] {
    protobuf::for_each_part(as_view(message), [&](uint32_t number, std::string_view contents) {
      parts.append(nb::make_tuple(number, as_python_bytes(contents)));
    });
  });
  return parts;
}

nb::object decode_list(const nb::bytes& message, int dtype) {
  const Bytes copy(as_view(message));
  const example::List list(dtype_from_number(dtype), copy.view());
  Tensor values(dtype_from_number(dtype), {static_cast<int64_t>(list.size())});
  list.read(copy, values, 0, values.size());
  return to_array(std::move(values));
}

}  // namespace

const bool kMessagesBound = register_bindings([](nb::module_& module) {
  module.def("split_message", split_message);
  module.def("decode_list", decode_list);
  module.def("encode_varints", [](const std::vector<int64_t>& values) {
    return as_python_bytes(encode_varints(values));
  });
});

}  // namespace feedline::python
