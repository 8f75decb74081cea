#pragma once

#include <nanobind/nanobind.h>

#include <memory>

// The rules for touching Python from a program that has threads of its own.
namespace feedline::python {

namespace nb = nanobind;

[[noreturn]] void sleep_for_ever();

// Runs a call of Python's C API that may take the GIL or run Python code. Once the interpreter is
// shutting down, Python ends any other thread that wants the GIL by unwinding its stack, which C++
// frames do not survive. This parks such a thread instead.
template <class Call>
[[gnu::noinline]] auto guarded(const Call& call) {
  struct Guard {  // NOLINT(cppcoreguidelines-special-member-functions)
    bool returned = false;
    ~Guard() {
      if (!returned) sleep_for_ever();
    }
  } guard;
  const auto result = call();
  guard.returned = true;
  return result;
}

// Releases the GIL of a Python thread while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

// Holds the GIL while it lives, on a Python thread that is inside a WithoutGil.
class WithGilAgain {
 public:
  WithGilAgain() : state_(guarded(PyGILState_Ensure)) {}
  WithGilAgain(const WithGilAgain&) = delete;
  WithGilAgain& operator=(const WithGilAgain&) = delete;
  ~WithGilAgain() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Holds the GIL for a call of user code, and afterwards parks it: see base/host_lock.h. On a thread
// that is running Python already it does nothing. Throws once the interpreter has begun to exit.
class GilLease {
 public:
  GilLease();
  GilLease(const GilLease&) = delete;
  GilLease& operator=(const GilLease&) = delete;
  ~GilLease();

 private:
  bool parks_;
};

// From here on, no engine thread enters Python.
void begin_exit();

// A reference that any thread may copy or drop, with or without the GIL. The object is released
// later, by a thread that has the GIL.
class SharedObject {
 public:
  SharedObject() = default;
  explicit SharedObject(nb::object object);

  // Needs the GIL.
  nb::handle get() const { return object_.get(); }
  const std::shared_ptr<PyObject>& owner() const { return object_; }

 private:
  std::shared_ptr<PyObject> object_;
};

// Releases the objects that were dropped since. Needs the GIL.
void release_dropped_objects();

}  // namespace feedline::python
