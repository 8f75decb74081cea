#include "base/host_lock.h"

#include <utility>

namespace feedline::host_lock {
namespace {

thread_local Hook parked = nullptr;
thread_local Hook exit_hook = nullptr;
thread_local Nanos waited{0};

}  // namespace

void park(Hook release) { parked = release; }

bool is_parked() { return parked != nullptr; }

bool unpark() { return std::exchange(parked, nullptr) != nullptr; }

void release() {
  if (const Hook hook = std::exchange(parked, nullptr)) hook();
}

void count_wait(Nanos time) { waited += time; }

Nanos total_wait() { return waited; }

void at_thread_exit(Hook hook) { exit_hook = hook; }

void leave_thread() {
  release();
  if (const Hook hook = std::exchange(exit_hook, nullptr)) hook();
}

}  // namespace feedline::host_lock
