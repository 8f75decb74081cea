#pragma once

#include <nanobind/nanobind.h>

namespace feedline::python {

// What the bindings need from the Python package, which sets it on import. Never released.
struct Hooks {
  nanobind::handle tensor_type;  // Has a slot `_value`, for a Value.
  nanobind::handle own_error;    // The base of Feedline's exceptions.
  nanobind::handle to_value;     // (object, dtype number) -> Value, or the text of an error.
  nanobind::handle make_error;   // (code, message) -> exception.
  nanobind::handle hand_over;    // (PythonError::holder(), note) -> the exception to raise.
  nanobind::handle warn;         // (message).
};

inline Hooks& hooks() {
  static Hooks table;
  return table;
}

}  // namespace feedline::python
