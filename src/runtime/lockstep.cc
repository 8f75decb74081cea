#include "runtime/lockstep.h"

#include <algorithm>

#include "base/fail.h"
#include "kernels/copy.h"
#include "runtime/agreement.h"

namespace feedline {
namespace {

// Stores are made for small values. Past this, zeros stand for a row.
constexpr size_t kLargestLentRow = size_t{1} << 20;

// The shapes of a padded batch, and its first row. Nothing if it failed.
std::string lend_row(const Outcome& batch) {
  Writer out;
  out.spec(spec_of(batch.values));
  size_t bytes = 0;
  for (const Tensor& component : batch.values) bytes += component.row(0).memory_size();
  out.flag(bytes <= kLargestLentRow);
  for (size_t i = 0; bytes <= kLargestLentRow && i + 1 < batch.values.size(); ++i) {
    out.tensor(batch.values[i].row(0));
  }
  return out.take();
}

// A batch of that row, wholly masked.
Element batch_of_lent_row(std::string_view bytes, int64_t lender) {
  Reader in(bytes);
  const ElementSpec spec = in.spec();
  if (spec.empty()) fail(Code::kUnavailable, "the batch of replica {} failed at this step", lender);
  const bool has_row = in.flag();
  Element batch;
  for (const TensorSpec& component : spec) {
    Tensor& made = batch.emplace_back(component.dtype, component.shape);
    if (!has_row || batch.size() == spec.size()) {
      fill_zeros(made);
      continue;
    }
    const Tensor row = in.tensor();
    if (row.dtype() != made.dtype() || row.shape() != made.shape().without(0)) {
      damaged("a lent row does not fit its batch");
    }
    fill_repeating(row, made);
  }
  return batch;
}

}  // namespace

Lockstep::Lockstep(const Sharing& sharing, const Options& options) : sharing_(sharing) {
  if (!options.group) return;
  // A group of other processes than the replicas says nothing about them.
  if (others_.emplace(options.group, options.stall_timeout).self() != sharing.replica) {
    others_.reset();
  }
}

std::unique_lock<std::timed_mutex> Lockstep::turn(const std::function<void()>& poll) {
  std::unique_lock lock(turn_, std::try_to_lock);
  while (!lock) {
    poll();
    // ThreadSanitizer does not know the call that a steady clock needs.
    lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
  }
  return lock;
}

std::vector<NodeDraws> Lockstep::agree(const Stage& root, std::span<const NodeDraws> draws,
                                       int64_t position, bool was_restored,
                                       const std::function<void()>& poll) {
  if (others_) return agree_on_start(*others_, root, draws, position, poll);
  if (sharing_.ending != Sharing::Ending::kTogether) {
    fail(Code::kFailedPrecondition,
         "by source, the replicas must agree on where the data ends, and there is no process group "
         "of {} in which this is rank {}; start one first, repeat the data, or distribute by batch",
         sharing_.replica.count, sharing_.replica.rank);
  }
  if (!was_restored) require_seeds(root);
  return {draws.begin(), draws.end()};
}

void Lockstep::begin() {
  has_started_ = true;
  is_free_.store(sharing_.ending == Sharing::Ending::kTogether, std::memory_order_release);
}

bool Lockstep::next(Driver& driver, Outcome& outcome, const std::function<void()>& wait,
                    const std::function<void()>& poll) {
  if (verdict_.steps == 0) {
    wait();
    poll();
    verdict_ = vote(driver, poll);
    if (verdict_.steps == 0) return false;
  }
  std::string lent;
  if (const std::optional<int64_t> lender = verdict_.lender; lender && others_) {
    const auto pass_on = [&](std::span<const std::string> rows) { return rows[*lender]; };
    const bool lends = lender == sharing_.replica.rank;
    lent = others_->settle("take a step", lends ? lend_row(driver.peek()) : "", pass_on, poll);
  }
  --verdict_.steps;
  if (driver.try_next(outcome)) return true;
  if (!verdict_.lender || driver.is_stopping()) return false;
  ++fillers_;
  outcome = {batch_of_lent_row(lent, *verdict_.lender)};
  return true;
}

// Each says how many it has ready, so that one vote serves several steps.
Lockstep::Verdict Lockstep::vote(Driver& driver, const std::function<void()>& poll) {
  if (!others_) return {};
  Writer own;
  own.count(driver.count_ready());
  own.count(driver.received());
  const auto decide = [&](std::span<const std::string> votes) {
    return count_votes(votes, sharing_.ending == Sharing::Ending::kWithLast);
  };
  const std::string result = others_->settle("take a step", own.take(), decide, poll);
  Reader in(result);
  if (!in.flag()) fail(Code::kFailedPrecondition, "the replicas disagree: they are at other steps");
  Verdict verdict{in.index()};
  if (in.flag()) verdict.lender = in.index(sharing_.replica.count);
  return verdict;
}

std::string Lockstep::count_votes(std::span<const std::string> votes, bool pads) {
  int64_t fewest = INT64_MAX;
  int64_t step = 0;
  std::optional<int64_t> first_going;
  bool some_ended = false;
  bool in_step = true;
  for (int64_t rank = 0; rank < std::ssize(votes); ++rank) {
    Reader in(votes[rank]);
    const int64_t ready = in.index();
    const int64_t position = in.index();
    some_ended = some_ended || ready == 0;
    if (ready == 0) continue;
    fewest = std::min(fewest, ready);
    in_step = in_step && (!first_going || position == step);
    step = position;
    if (!first_going) first_going = rank;
  }
  const bool goes_on = first_going && (pads || !some_ended);
  Writer out;
  out.flag(in_step);
  out.count(goes_on ? fewest : 0);
  out.flag(some_ended);
  if (some_ended) out.count(first_going.value_or(0));
  return out.take();
}

}  // namespace feedline
