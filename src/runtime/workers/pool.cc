#include "runtime/workers/pool.h"

#include <algorithm>

#include "base/fail.h"

namespace feedline {
namespace {

using ReplyKind = Transport::Reply::Kind;

constexpr Nanos kWorkerPollInterval = std::chrono::milliseconds(20);
// Each wait costs Ray several messages. Stopping does not wait for one, since it ends the workers.
constexpr Nanos kLongestReceive = std::chrono::milliseconds(200);
// Starting takes longer than many a chunk may.
constexpr Nanos kLeastTimeToStart = std::chrono::minutes(2);

}  // namespace

// Gives a taken place back.
class WorkerPool::Lease {
 public:
  Lease(WorkerPool& pool, int worker) : pool_(pool), worker_(worker) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(pool_.mutex_);
    pool_.places_[worker_].is_taken = false;
    pool_.changed_.notify_all();
  }

 private:
  WorkerPool& pool_;
  int worker_;
};

WorkerPool::WorkerPool(std::unique_ptr<Transport> transport, const WorkerSource::Settings& settings)
    : transport_(std::move(transport)), settings_(settings), places_(settings.count) {}

// A paused run may be resumed before a slow thread has seen its `poll` throw, so this looks too.
template <class Condition>
bool WorkerPool::wait_briefly(std::unique_lock<std::mutex>& lock, const Condition& holds) {
  const bool held = changed_.wait_for(lock, kWorkerPollInterval, holds);
  if (is_stopped_) throw Cancelled();
  return held;
}

void WorkerPool::start(const Poll& poll) {
  for (int worker = 0; worker < settings_.count; ++worker) {
    poll();
    restart(worker);
  }
  for (int worker = 0; worker < settings_.count; ++worker) {
    while (!look_after(worker, kWorkerPollInterval)) {
      poll();
      if (Clock::now() - places_[worker].since > std::max(settings_.timeout, kLeastTimeToStart)) {
        fail(Code::kDeadlineExceeded, "worker {} has not started; there may be no room for {}",
             worker, settings_.count);
      }
    }
  }
}

void WorkerPool::restart(int worker) {
  places_[worker].since = Clock::now();
  transport_->start(worker);
}

Transport::Reply WorkerPool::receive(int worker, Nanos longest_wait) {
  Transport::Reply reply = transport_->receive(worker, longest_wait);
  if (const std::lock_guard lock(mutex_); is_stopped_) throw Cancelled();
  if (reply.kind == ReplyKind::kRefused) {
    fail(Code::kFailedPrecondition, "worker {}: {}", worker, reply.cause);
  }
  return reply;
}

bool WorkerPool::look_after(int worker, Nanos longest_wait) {
  Place& place = places_[worker];
  const Transport::Reply reply = receive(worker, longest_wait);
  if (reply.kind == ReplyKind::kLost) {
    if (++place.failed_starts == kMostFailedStarts) {
      fail(Code::kUnavailable, "worker {} cannot be started: it {}", worker, reply.cause);
    }
    restart(worker);
  }
  if (reply.kind != ReplyKind::kAnswered) return false;
  place.failed_starts = 0;
  const std::lock_guard lock(mutex_);
  place.is_ready = true;
  return true;
}

// A replacement that never comes holds nobody up, as long as any worker is left.
void WorkerPool::look_after_starters() {
  const Nanos time_to_start = std::max(settings_.timeout, kLeastTimeToStart);
  int overdue = 0;
  for (int worker = 0; worker < settings_.count; ++worker) {
    Place& place = places_[worker];
    if (const std::lock_guard lock(mutex_); place.is_ready || std::exchange(place.is_taken, true)) {
      continue;
    }
    const Lease lease(*this, worker);
    if (!look_after(worker, Nanos(0)) && Clock::now() - place.since > time_to_start) ++overdue;
  }
  if (overdue == settings_.count) {
    fail(Code::kDeadlineExceeded, "every worker was lost, and no new one has started");
  }
}

// `poll` throws only when the run stops, and then so do the workers. So none is left owing a reply.
WorkerPool::Answer WorkerPool::ask(const Parcel& request, bool alone, const Poll& poll) {
  while (true) {
    const Ticket ticket = send(request, alone, poll);
    if (wait_for_turn(ticket, poll)) return collect(ticket.worker, poll);
  }
}

WorkerPool::Ticket WorkerPool::send(const Parcel& request, bool alone, const Poll& poll) {
  const auto has_room = [alone](const Place& place) { return place.has_room(alone); };
  while (true) {
    poll();
    look_after_starters();
    std::unique_lock lock(mutex_);
    if (!wait_briefly(lock, [&] { return std::ranges::any_of(places_, has_room); })) continue;
    const auto place = std::ranges::min_element(places_, {}, [&](const Place& each) {
      return has_room(each) ? each.load() : kMostRequestsEach;
    });
    const Ticket ticket{static_cast<int>(place - places_.begin()), place->next++};
    if (alone) place->last_alone = ticket.number;
    place->is_taken = true;
    lock.unlock();
    const Lease lease(*this, ticket.worker);
    transport_->send(ticket.worker, request);
    return ticket;
  }
}

bool WorkerPool::wait_for_turn(Ticket ticket, const Poll& poll) {
  const Place& place = places_[ticket.worker];
  for (;; poll()) {
    std::unique_lock lock(mutex_);
    if (wait_briefly(lock, [&] { return place.due >= ticket.number; })) {
      return place.due == ticket.number;
    }
  }
}

WorkerPool::Answer WorkerPool::collect(int worker, const Poll& poll) {
  const Clock::time_point start = Clock::now();
  while (true) {
    Transport::Reply reply = receive(worker, std::min(kLongestReceive, settings_.timeout));
    if (reply.kind == ReplyKind::kAnswered) {
      const std::lock_guard lock(mutex_);
      ++places_[worker].due;
      changed_.notify_all();
      return {std::move(reply.parcel)};
    }
    poll();
    if (reply.kind == ReplyKind::kNotYet) {
      if (Clock::now() - start < settings_.timeout) continue;
      reply.cause = text("gave no answer in {:g} s", to_seconds(settings_.timeout));
    }
    replace(worker, poll);
    return {std::nullopt, text("worker {} {}", worker, reply.cause)};
  }
}

void WorkerPool::replace(int worker, const Poll& poll) {
  transport_->kill(worker);
  Place& place = places_[worker];
  for (;; poll()) {
    std::unique_lock lock(mutex_);
    if (!wait_briefly(lock, [&] { return !place.is_taken; })) continue;
    place.is_taken = true;
    place.is_ready = false;
    place.due = place.next;
    changed_.notify_all();
    break;
  }
  const Lease lease(*this, worker);
  restart(worker);
}

void WorkerPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  transport_->stop();
}

}  // namespace feedline
