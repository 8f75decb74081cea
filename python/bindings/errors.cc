#include "bindings/errors.h"

#include "base/fail.h"
#include "base/warning.h"
#include "bindings/hooks.h"

namespace feedline::python {
namespace {

void raise(nb::handle exception) {
  PyErr_Restore(Py_NewRef(Py_TYPE(exception.ptr())), Py_NewRef(exception.ptr()),
                PyException_GetTraceback(exception.ptr()));
}

// Libraries also raise OSError for bad content: plain and with no number from the system, or as one
// of a few classes. They wrap failures to read in classes of their own, so causes count too.
bool tells_of_io(PyObject* exception, int depth = 0) {
  constexpr int kDeepestCause = 8;
  if (!exception || !PyExceptionInstance_Check(exception) || depth == kDeepestCause) return false;
  const auto is_a = [&](PyObject* type) {
    return PyErr_GivenExceptionMatches(exception, type) != 0;
  };
  if (is_a(PyExc_MemoryError)) return !is_a(hooks().own_error.ptr());  // Ours is for a limit.
  if (is_a(PyExc_OSError)) {
    const PyObject* number = reinterpret_cast<PyOSErrorObject*>(exception)->myerrno;
    const std::string_view name = Py_TYPE(exception)->tp_name;
    const bool is_content =
        name == "OSError" || name == "UnidentifiedImageError" || name == "BadGzipFile";
    if ((number && number != Py_None) || !is_content) return true;
  }
  return tells_of_io(reinterpret_cast<PyBaseExceptionObject*>(exception)->cause, depth + 1);
}

void raise_in_python(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonError& error) {
    if (error.stage().empty()) {
      raise(error.exception());
    } else {
      raise(call_python(hooks().hand_over, error.holder(), to_python_text(error.what())));
    }
  } catch (const Error& error) {
    raise(call_python(hooks().make_error, nb::int_(static_cast<int>(error.code())),
                      to_python_text(error.what())));
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    raise_in_python(thrown);
  } catch (const PythonError& interruption) {
    raise(interruption.exception());  // A hook is Python code, so Ctrl-C may land in it.
  }
}

}  // namespace

PythonError::PythonError(Code code, std::string message, nb::object holder)
    : Error(code, std::move(message)), holder_(std::move(holder)) {}

PythonError::PythonError(const Error& plain, nb::object exception)
    : Error(plain), holder_(nb::list(nb::make_tuple(std::move(exception)))) {}

PythonError PythonError::fetch() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  std::string message = text("Python code raised {}", Py_TYPE(value)->tp_name);
  // Its own __str__ is not called: that may be any code.
  PyObject* arguments = PyExceptionInstance_Check(value)
                            ? reinterpret_cast<PyBaseExceptionObject*>(value)->args
                            : nullptr;
  if (arguments && PyTuple_GET_SIZE(arguments) == 1) {
    if (const char* cause = PyUnicode_AsUTF8(PyTuple_GET_ITEM(arguments, 0))) {
      message += text(": {:.200}", cause);
    }
    PyErr_Clear();
  }
  const Code code = tells_of_io(value) ? Code::kUnavailable : Code::kUnknown;
  nb::list holder;
  holder.append(nb::steal(value));
  return {code, std::move(message), std::move(holder)};
}

nb::object checked(PyObject* result) {
  if (!result) throw PythonError::fetch();
  return nb::steal(result);
}

nb::object to_python_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

void check_signals() {
  const WithGilAgain gil;
  if (guarded(PyErr_CheckSignals) < 0) throw PythonError::fetch();
}

void install_error_handling() {
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) {
    const WithGilAgain gil;
    call_python(hooks().warn, to_python_text(message));
  });
}

}  // namespace feedline::python
