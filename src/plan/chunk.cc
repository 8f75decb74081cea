#include "plan/chunk.h"

#include <algorithm>

#include "base/fail.h"
#include "base/host_lock.h"
#include "plan/node.h"
#include "plan/prefetch.h"
#include "plan/workspace.h"

namespace feedline {

void Chunk::run(Workspace& workspace) {
  const Nanos waited_before = host_lock::total_wait();
  const Clock::time_point start = host_lock::work_clock();
  try {
    if (layout_ != Layout::kColumn || width_ > 1 || !try_column(workspace, start)) {
      compute_outcomes(workspace, start);
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the time still counts.
  }
  time = host_lock::work_clock() - start;
  lock_wait = host_lock::total_wait() - waited_before;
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
    outcomes.push_back(layout_ == Layout::kDelivery
                           ? deliver(workspace, recipe, scratch)
                           : workspace.try_compute(recipe, scratch, node().label()));
    if (column && !outcomes.back().error) outcomes.back().values.pop_back();
    // Small elements cost more for their handles than for their values.
    bytes += memory_size(outcomes.back().values) + (width_ * sizeof(Tensor));
  }
}

Outcome Chunk::deliver(Workspace& workspace, Recipe& recipe, std::span<Slot> scratch) {
  Outcome outcome = workspace.try_compute(recipe, scratch, node().label());
  recipe = {};
  try {
    for (Tensor& value : outcome.values) {
      if (!value.is_exclusive()) value = value.clone();
    }
  } catch (...) {
    return {.values = {}, .error = capture_error(node().label())};
  }
  return outcome;
}

}  // namespace feedline
