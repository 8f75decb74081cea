#pragma once

#include <memory>
#include <utility>

#include "base/fork.h"
#include "runtime/driver.h"

namespace feedline {

// Opens a run, and closes it when it goes. Threads hold the Driver but never the handle, so they
// cannot keep a run going that its user has dropped.
class DriverHandle {
 public:
  // The arguments after `start` are those of a Driver constructor.
  template <class... Args>
  explicit DriverHandle(Progress start, Args&&... args)
      : driver_(new std::shared_ptr(std::make_shared<Driver>(std::forward<Args>(args)...))) {
    try {
      (*driver_)->open(std::move(start));
    } catch (...) {
      release();
      throw;
    }
  }
  DriverHandle(const DriverHandle&) = delete;
  DriverHandle& operator=(const DriverHandle&) = delete;

  // In a forked child the run's locks may be held by threads that do not exist, so it is leaked.
  ~DriverHandle() {
    if (generation_ == fork_generation()) release();
  }

  Driver* operator->() const { return driver_->get(); }
  Driver& operator*() const { return **driver_; }

 private:
  void release() {
    (*driver_)->close();
    delete driver_;
  }

  std::shared_ptr<Driver>* driver_;
  uint64_t generation_ = fork_generation();
};

}  // namespace feedline
