#pragma once

#include <array>
#include <string_view>

#include "bindings/gil.h"
#include "feedline/error.h"

namespace feedline::python {

// A Python exception on its way through the engine. It keeps its type and traceback.
class PythonError final : public Error {
 public:
  // Takes the exception that is set on this thread.
  static PythonError fetch();

  // The same error as `plain`, with the exception that it stands for.
  PythonError(const Error& plain, nb::object exception);

  nb::handle exception() const { return PyList_GET_ITEM(holder_.get().ptr(), 0); }
  // A list of that one exception, which may be replaced while the GIL is held.
  nb::handle holder() const { return holder_.get(); }

 private:
  PythonError(Code code, std::string message, nb::object holder);

  SharedObject holder_;
};

// Owns the result of a C API call, or throws PythonError if it is null.
nb::object checked(PyObject* result);

// Calls Python from code that any thread may run. Needs the GIL.
template <class... Arguments>
nb::object call_python(nb::handle function, const Arguments&... arguments) {
  const std::array<PyObject*, sizeof...(Arguments)> list = {arguments.ptr()...};
  return checked(guarded(
      [&] { return PyObject_Vectorcall(function.ptr(), list.data(), list.size(), nullptr); }));
}

// For a wait that has released the GIL: throws what a signal handler raises.
void check_signals();

// Bytes that are not UTF-8, as in some paths, are escaped.
nb::object to_python_text(std::string_view text);

// Makes Errors become Python exceptions, and the engine's warnings Python's.
void install_error_handling();

}  // namespace feedline::python
