#include "plan/chunk.h"

#include <algorithm>

#include "base/fail.h"
#include "base/host_lock.h"
#include "plan/node.h"
#include "plan/prefetch.h"
#include "plan/workspace.h"

namespace feedline {
namespace {

Outcome made_exclusive(Outcome outcome, const Node& node) {
  try {
    for (Tensor& value : outcome.values) {
      if (!value.is_exclusive()) value = value.clone();
    }
  } catch (...) {
    return {.values = {}, .error = capture_error(node.label())};
  }
  return outcome;
}

}  // namespace

void Chunk::run(Workspace& workspace) {
  const Nanos waited_before = host_lock::total_wait();
  const Clock::time_point start = host_lock::work_clock();
  try {
    if (lane() == Lane::kUser && is_wanted() && try_elsewhere(workspace)) return;
    if (layout_ != Layout::kColumn || width_ > 1 || !try_column(workspace, start)) {
      compute_outcomes(workspace, start);
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the time still counts.
  }
  constexpr Nanos kLongestLockWait = std::chrono::milliseconds(5);
  time = host_lock::work_clock() - start;
  hand_over = std::min(host_lock::total_wait() - waited_before, kLongestLockWait);
}

bool Chunk::try_elsewhere(Workspace& workspace) {
  std::optional<Executor::Returned> returned = workspace.runtime().executor().send_away(
      workspace, {node(), probes.empty() ? recipes : probes, width_, time_limit, byte_limit});
  if (!returned) return false;
  // As here: a column that is the whole result holds every row, or else none.
  const auto fits = [&](const Outcome& outcome) {
    return outcome.error ? width_ > 1 : outcome.values.back().shape() == column.shape().without(0);
  };
  if (column && !std::ranges::all_of(returned->outcomes, fits)) column = {};
  for (Outcome& outcome : returned->outcomes) {
    if (column && !outcome.error) {
      Tensor row = column.row(static_cast<int64_t>(computed));
      copy_values(row.dtype(), row.mutable_data(), outcome.values.back().data(), row.size());
    }
    if (layout_ == Layout::kDelivery) {
      recipes[computed] = {};
      outcome = made_exclusive(std::move(outcome), node());
    }
    if (!column || width_ > 1) keep(std::move(outcome));
    ++computed;
  }
  time = returned->time;
  hand_over = returned->worthwhile_time;
  return true;
}

bool Chunk::may_go_on(Clock::time_point start) const {
  return is_wanted() &&
         (computed == 0 || (bytes < byte_limit && host_lock::work_clock() - start < time_limit));
}

bool Chunk::try_column(Workspace& workspace, Clock::time_point start) {
  constexpr size_t kLargestGroup = 256;
  try {
    const std::span<const Recipe> rows = probes.empty() ? recipes : probes;
    RowWriter writer(workspace);
    while (computed < rows.size() && may_go_on(start)) {
      const size_t count = std::min({computed + 8, kLargestGroup, rows.size() - computed});
      prefetch_held(std::span(recipes).subspan(computed, count));
      writer.write(rows.subspan(computed, count), {&column, 1}, static_cast<int64_t>(computed));
      computed += count;
    }
    return true;
  } catch (const std::exception&) {
    column = {};
    computed = 0;
    return false;
  }
}

// With a column, the last result of each recipe goes there, and its outcome has the others.
void Chunk::compute_outcomes(Workspace& workspace, Clock::time_point start) {
  std::vector<Slot> scratch(width_);
  Recipes& work = probes.empty() ? recipes : probes;
  outcomes.reserve(recipes.size());
  for (; computed < recipes.size() && may_go_on(start); ++computed) {
    Recipe& recipe = work[computed];
    if (computed + 1 < work.size()) prefetch_payload(work[computed + 1]);
    if (column) scratch.back().reserve(column, Shape(), 1, static_cast<int64_t>(computed));
    Outcome outcome = workspace.try_compute(recipe, scratch, node().label());
    if (layout_ == Layout::kDelivery) {
      recipe = {};
      outcome = made_exclusive(std::move(outcome), node());
    }
    keep(std::move(outcome));
  }
}

void Chunk::keep(Outcome&& outcome) {
  if (column && !outcome.error) outcome.values.pop_back();
  // Small elements cost more for their handles than for their values.
  bytes += memory_size(outcome.values) + (width_ * sizeof(Tensor));
  outcomes.push_back(std::move(outcome));
}

}  // namespace feedline
