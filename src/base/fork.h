#pragma once

#include <cstdint>
#include <mutex>

namespace feedline {

// Changes in the child of every fork. Whatever owns threads records it, to tell when they are gone.
uint64_t fork_generation();

// A mutex that no other thread holds in a forked child, for state that the child goes on using.
// Hold it briefly. Never lock one while holding another, and free no tensor under one: the buffer
// pool has one too.
class ForkSafeMutex {
 public:
  ForkSafeMutex();

  void lock() { mutex_->lock(); }
  void unlock() { mutex_->unlock(); }

 private:
  std::mutex* mutex_;
};

}  // namespace feedline
