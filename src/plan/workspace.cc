#include "plan/workspace.h"

#include <algorithm>
#include <thread>

#include "base/fail.h"
#include "base/host_lock.h"
#include "plan/node.h"
#include "plan/runtime.h"

namespace feedline {

void Workspace::begin(Lane lane, Clock::time_point deadline) {
  lane_ = lane;
  deadline_ = deadline;
}

void Workspace::end() {
  host_lock::release();
  for (const auto& evaluator : evaluators_) {
    if (evaluator) evaluator->flush();
  }
}

Evaluator& Workspace::add_evaluator(const Form& form) {
  std::unique_ptr<Evaluator> evaluator = form.evaluator(*this);  // This may add others.
  evaluators_.resize(std::max(evaluators_.size(), form.index() + 1));
  return *(evaluators_[form.index()] = std::move(evaluator));
}

void Workspace::compute_anywhere(Node& node, const Recipe& recipe, std::span<Slot> out) {
  const std::optional<Executor::Returned> returned =
      runtime_.executor().send_away(*this, {node, {&recipe, 1}, out.size()});
  if (!returned) {
    compute(recipe, out);
    return;
  }
  const Outcome& outcome = returned->outcomes[0];
  if (outcome.error) std::rethrow_exception(outcome.error);
  for (size_t i = 0; i < out.size(); ++i) out[i].assign(outcome.values[i]);
}

Outcome Workspace::try_compute(const Recipe& recipe, std::span<Slot> scratch,
                               std::string_view stage) {
  Outcome outcome;
  try {
    compute(recipe, scratch);
    outcome.values.reserve(scratch.size());
    for (Slot& slot : scratch) outcome.values.push_back(slot.take());
  } catch (...) {
    outcome = {.values = {}, .error = capture_error(stage)};
  }
  return outcome;
}

void Workspace::count_time(const Node& node, Nanos time) {
  if (time == Nanos(0)) return;
  node.counters().nanos.add(time);
  counted_time_ += time;
}

void Workspace::checkpoint() const {
  const bool overdue = deadline_ != Clock::time_point::max() && Clock::now() > deadline_;
  if (overdue || runtime_.is_stopping()) throw Cancelled();
}

void Workspace::poll_until(const std::function<bool()>& done) const {
  using std::chrono::microseconds;
  for (microseconds pause(20); !done(); pause = std::min(2 * pause, microseconds(1000))) {
    host_lock::release();
    checkpoint();
    std::this_thread::sleep_for(pause);
  }
}

void RowWriter::write(std::span<const Recipe> recipes, std::span<Tensor> batch, int64_t first) {
  while (!recipes.empty()) {
    const Form* form = recipes[0].form;
    size_t count = 1;
    while (count < recipes.size() && recipes[count].form == form) ++count;
    write(workspace_.evaluator(*form), recipes.first(count), batch, first);
    recipes = recipes.subspan(count);
    first += static_cast<int64_t>(count);
  }
}

void RowWriter::write(Evaluator& evaluator, std::span<const Recipe> recipes,
                      std::span<Tensor> batch, int64_t first) {
  if (evaluator.compute_rows(recipes, batch, first)) return;

  // The slots must not keep the batch shared, however this ends.
  const auto clear_slots = [](std::vector<Slot>* slots) {
    for (Slot& slot : *slots) slot.clear();
  };
  const std::unique_ptr<std::vector<Slot>, decltype(clear_slots)> cleanup(&slots_);
  slots_.resize(batch.size());
  row_shapes_.clear();
  row_sizes_.clear();
  for (const Tensor& component : batch) {
    row_shapes_.push_back(component.shape().without(0));
    row_sizes_.push_back(component.size() / component.shape()[0]);
  }
  for (size_t r = 0; r < recipes.size(); ++r) {
    const int64_t row = first + static_cast<int64_t>(r);
    if (r + 1 < recipes.size()) evaluator.prefetch(recipes[r + 1]);
    for (size_t i = 0; i < batch.size(); ++i) {
      slots_[i].reserve(batch[i], row_shapes_[i], row_sizes_[i], row * row_sizes_[i]);
    }
    evaluator.compute(recipes[r], slots_);
    for (size_t i = 0; i < batch.size(); ++i) {
      const Tensor& value = slots_[i].value();
      if (value.shape() != row_shapes_[i] || !slots_[i].is_reserved()) {
        const std::string origin = recipes[r].form->origin(recipes[r]);
        invalid("component {} has shape {} in row {}{}, but {} in the first row", i, value.shape(),
                row, origin.empty() ? "" : text(" ({})", origin), row_shapes_[i]);
      }
    }
  }
}

}  // namespace feedline
