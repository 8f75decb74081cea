#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/workers/transport.h"

namespace feedline {

// The workers of a run. It lends each to one request at a time, and replaces those that are lost.
// Thread-safe. Its waits call `poll`, which may throw. Any Error from it means that it is no use.
class WorkerPool {
 public:
  using Poll = std::function<void()>;

  // It starts nothing yet.
  WorkerPool(std::unique_ptr<Transport> transport, const WorkerSource::Settings& settings);

  // Starts them all, and waits until each has confirmed the plan.
  void start(const Poll& poll);

  struct Answer {
    std::optional<Parcel> reply;
    std::string loss{};  // If there is none: "worker 1 exited with status 3".
  };
  Answer ask(const Parcel& request, const Poll& poll);

  void stop();

 private:
  // Workers that are lost before they confirm, in a row, after which it gives up.
  static constexpr int kMostFailedStarts = 3;

  struct Place {
    bool is_taken = false;
    bool is_ready = false;  // Or else it is starting.
    int failed_starts = 0;
    Clock::time_point since;
  };
  class Lease;

  void restart(int worker);
  // Looks whether a worker that is starting has confirmed, or failed.
  void look_after(int worker, Nanos longest_wait);
  int take_ready(const Poll& poll);
  Transport::Reply receive(int worker, Nanos longest_wait);

  const std::unique_ptr<Transport> transport_;
  const WorkerSource::Settings settings_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Place> places_;  // All but `is_taken` belongs to whoever has taken one.
  bool is_stopped_ = false;
};

}  // namespace feedline
