#include "bindings/gil.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"
#include "base/host_lock.h"

namespace feedline::python {
namespace {

constinit std::atomic<bool> exiting{false};

// An engine thread keeps one Python thread state, so that user code keeps its thread-local data.
thread_local PyThreadState* own_state = nullptr;

void take_gil(PyThreadState* state) {
  guarded([state] {
    PyEval_RestoreThread(state);
    return 0;
  });
}

void release_gil() { PyEval_SaveThread(); }

void delete_own_state() {
  if (exiting) return;
  take_gil(std::exchange(own_state, nullptr));
  guarded([] {
    PyGILState_Release(PyGILState_UNLOCKED);
    return 0;
  });
}

[[noreturn]] void refuse_entry() {
  fail(Code::kFailedPrecondition, "Python code cannot run in a pipeline while Python is exiting");
}

struct Dropped {
  ForkSafeMutex mutex;
  std::vector<PyObject*> objects;
  std::atomic<bool> any{false};
};

Dropped& dropped() {
  static Dropped& list = *new Dropped;  // Never destroyed: threads may outlive static objects.
  return list;
}

void drop(PyObject* object) {
  Dropped& list = dropped();
  const std::lock_guard lock(list.mutex);
  list.objects.push_back(object);
  if (list.any.exchange(true) || exiting) return;
  const auto release = [](void*) {
    release_dropped_objects();
    return 0;
  };
  Py_AddPendingCall(release, nullptr);
}

}  // namespace

void sleep_for_ever() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

WithoutGil::~WithoutGil() { take_gil(state_); }

GilLease::GilLease() : parks_(host_lock::unpark()) {
  if (!parks_) {
    if (exiting) refuse_entry();
    if (PyGILState_Check() != 0) return;
    const Clock::time_point start = Clock::now();
    if (own_state) {
      take_gil(own_state);
    } else {
      guarded(PyGILState_Ensure);
      own_state = PyThreadState_Get();
      host_lock::at_thread_exit(delete_own_state);
    }
    host_lock::count_wait(Clock::now() - start);
    parks_ = true;
  }
  if (exiting) {
    release_gil();
    refuse_entry();
  }
}

GilLease::~GilLease() {
  if (parks_) host_lock::park(release_gil);
}

void begin_exit() {
  const std::lock_guard lock(dropped().mutex);
  exiting = true;
}

SharedObject::SharedObject(nb::object object) : object_(object.release().ptr(), drop) {}

void release_dropped_objects() {
  Dropped& list = dropped();
  if (!list.any.load(std::memory_order_relaxed)) return;
  std::vector<PyObject*> objects;
  {
    const std::lock_guard lock(list.mutex);
    objects.swap(list.objects);
    list.any = false;
  }
  guarded([&] {
    for (PyObject* object : objects) Py_DECREF(object);
    return 0;
  });
}

}  // namespace feedline::python
