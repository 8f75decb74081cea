#include "plan/counters.h"

#include <algorithm>

namespace feedline {
namespace {

int64_t nanos_since_epoch() { return Nanos(Clock::now().time_since_epoch()).count(); }

}  // namespace

Counters::Busy::Busy(Counters& counters) : counters_(counters) {
  if (counters_.busy.shift(1) == 1) counters_.busy_since_.set(nanos_since_epoch());
}

Counters::Busy::~Busy() {
  const int64_t since = counters_.busy_since_.get();  // Before another call can replace it.
  if (counters_.busy.shift(-1) > 0 || since == 0) return;
  counters_.busy_nanos_.add(nanos_since_epoch() - since);
}

Nanos Counters::busy_time() const {
  const int64_t finished = busy_nanos_.get();
  const int64_t since = busy.get() > 0 ? busy_since_.get() : 0;
  return Nanos(finished + (since > 0 ? nanos_since_epoch() - since : 0));
}

void Counters::set_waiting(bool waiting) {
  const Clock::time_point now = Clock::now();
  if (!waiting) wait_nanos.add(now - waiting_since_);
  waiting_ = waiting;
  waiting_since_ = now;
}

OpCounters& Counters::op(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(ops_, name, &OpCounters::name);
  if (known != ops_.end()) return *known;
  ops_.emplace_back().name = name;
  return ops_.back();
}

StageStats Counters::read(std::string name) const {
  // A time from which estimates were subtracted can be negative.
  const auto seconds = [](const Tally& tally) {
    return std::max(to_seconds(Nanos(tally.get())), 0.0);
  };
  StageStats stats{std::move(name), elements.get(),      bytes.get(),
                   seconds(nanos),  seconds(wait_nanos), {},
                   faults.get(),    peak_buffered_.get()};
  const std::lock_guard lock(mutex_);
  for (const OpCounters& op : ops_) {
    stats.ops.push_back({op.name, op.elements.get(), op.bytes.get(), seconds(op.nanos)});
    stats.seconds += seconds(op.nanos);
  }
  return stats;
}

void Counters::drain(Writer& out) {
  for (Tally* tally : {&computed, &bytes, &nanos, &faults}) out.integer(tally->take());
  const std::lock_guard lock(mutex_);
  out.count(ops_.size());
  for (OpCounters& each : ops_) {
    out.string(each.name);
    for (Tally* tally : {&each.elements, &each.bytes, &each.nanos}) out.integer(tally->take());
  }
}

void Counters::absorb(Reader& in) {
  for (Tally* tally : {&computed, &bytes, &nanos, &faults}) tally->add(in.integer());
  for (size_t left = in.length(); left > 0; --left) {
    OpCounters& each = op(std::string(in.string()));
    for (Tally* tally : {&each.elements, &each.bytes, &each.nanos}) tally->add(in.integer());
  }
}

void CursorTimer::Scope::finish() {
  const Nanos own = Clock::now() - start_ - (timer_.accounted_ - accounted_before_);
  timer_.accounted_ += own;
  counters_.nanos.add(own * kPeriod);
}

}  // namespace feedline
