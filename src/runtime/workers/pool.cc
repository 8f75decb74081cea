#include "runtime/workers/pool.h"

#include <algorithm>

#include "base/fail.h"

namespace feedline {
namespace {

using ReplyKind = Transport::Reply::Kind;

constexpr Nanos kWorkerPollInterval = std::chrono::milliseconds(20);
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
    pool_.returned_.notify_all();
  }

 private:
  WorkerPool& pool_;
  int worker_;
};

WorkerPool::WorkerPool(std::unique_ptr<Transport> transport, const WorkerSource::Settings& settings)
    : transport_(std::move(transport)), settings_(settings), places_(settings.count) {}

void WorkerPool::start(const Poll& poll) {
  for (int worker = 0; worker < settings_.count; ++worker) {
    poll();
    restart(worker);
  }
  for (int worker = 0; worker < settings_.count; ++worker) {
    for (; !places_[worker].is_ready; look_after(worker, kWorkerPollInterval)) {
      poll();
      if (Clock::now() - places_[worker].since > std::max(settings_.timeout, kLeastTimeToStart)) {
        fail(Code::kDeadlineExceeded, "worker {} has not started; there may be no room for {}",
             worker, settings_.count);
      }
    }
  }
}

void WorkerPool::restart(int worker) {
  places_[worker].is_ready = false;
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

void WorkerPool::look_after(int worker, Nanos longest_wait) {
  Place& place = places_[worker];
  const Transport::Reply reply = receive(worker, longest_wait);
  if (reply.kind == ReplyKind::kAnswered) {
    place.is_ready = true;
    place.failed_starts = 0;
  } else if (reply.kind == ReplyKind::kLost) {
    if (++place.failed_starts == kMostFailedStarts) {
      fail(Code::kUnavailable, "worker {} cannot be started: it {}", worker, reply.cause);
    }
    restart(worker);
  }
}

// A replacement that never comes holds nobody up, as long as any worker is left.
int WorkerPool::take_ready(const Poll& poll) {
  const Nanos time_to_start = std::max(settings_.timeout, kLeastTimeToStart);
  while (true) {
    poll();
    int overdue = 0;
    for (int worker = 0; worker < settings_.count; ++worker) {
      Place& place = places_[worker];
      if (const std::lock_guard lock(mutex_); std::exchange(place.is_taken, true)) continue;
      if (place.is_ready) return worker;
      const Lease lease(*this, worker);
      look_after(worker, Nanos(0));
      overdue += !place.is_ready && Clock::now() - place.since > time_to_start ? 1 : 0;
    }
    if (overdue == settings_.count) {
      fail(Code::kDeadlineExceeded, "every worker was lost, and no new one has started");
    }
    std::unique_lock lock(mutex_);
    returned_.wait_for(lock, kWorkerPollInterval, [&] {
      return std::ranges::any_of(places_, [](const Place& p) { return !p.is_taken && p.is_ready; });
    });
  }
}

// `poll` throws only when the run stops, and then so do the workers. So none is left owing a reply.
WorkerPool::Answer WorkerPool::ask(const Parcel& request, const Poll& poll) {
  const int worker = take_ready(poll);
  const Lease lease(*this, worker);
  const Clock::time_point start = Clock::now();
  transport_->send(worker, request);
  while (true) {
    Transport::Reply reply = receive(worker, kWorkerPollInterval);
    if (reply.kind == ReplyKind::kAnswered) return {std::move(reply.parcel)};
    poll();
    if (reply.kind == ReplyKind::kNotYet) {
      if (Clock::now() - start < settings_.timeout) continue;
      reply.cause = text("gave no answer in {:g} s", to_seconds(settings_.timeout));
    }
    restart(worker);
    return {std::nullopt, text("worker {} {}", worker, reply.cause)};
  }
}

void WorkerPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  transport_->stop();
}

}  // namespace feedline
