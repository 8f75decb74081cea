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

// The workers of a run. It gives each a request and the one after, so that none is idle while its
// reply travels, and it replaces those that are lost.
//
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
  // A request that goes `alone` has its worker to itself, so a loss cannot be another's doing.
  Answer ask(const Parcel& request, bool alone, const Poll& poll);

  void stop();

 private:
  // Workers that are lost before they confirm, in a row, after which it gives up.
  static constexpr int kMostFailedStarts = 3;

  static constexpr int64_t kMostRequestsEach = 2;

  struct Place {
    // Requests are numbered. Those from `due` to before `next` are on the worker.
    int64_t due = 0;
    int64_t next = 0;
    int64_t last_alone = -1;
    bool is_ready = false;  // Or else it is starting.
    bool is_taken = false;  // By a thread that sends to it or starts it, which owns what follows.
    int failed_starts = 0;
    Clock::time_point since;

    int64_t load() const { return next - due; }
    bool has_room(bool alone) const {
      return is_ready && !is_taken && last_alone < due && load() < (alone ? 1 : kMostRequestsEach);
    }
  };
  struct Ticket {
    int worker;
    int64_t number;
  };
  class Lease;

  template <class Condition>
  bool wait_briefly(std::unique_lock<std::mutex>& lock, const Condition& holds);
  Ticket send(const Parcel& request, bool alone, const Poll& poll);
  // Returns false if the worker was lost to an earlier request.
  bool wait_for_turn(Ticket ticket, const Poll& poll);
  Answer collect(int worker, const Poll& poll);
  void replace(int worker, const Poll& poll);
  void restart(int worker);
  void look_after_starters();
  // Looks whether a worker that is starting has failed, or confirmed, which it returns.
  bool look_after(int worker, Nanos longest_wait);
  Transport::Reply receive(int worker, Nanos longest_wait);

  const std::unique_ptr<Transport> transport_;
  const WorkerSource::Settings settings_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Place> places_;
  bool is_stopped_ = false;
};

}  // namespace feedline
