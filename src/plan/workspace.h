#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "plan/executor.h"
#include "plan/recipe.h"

namespace feedline {

class Runtime;

// What one thread needs to compute a run's recipes: an evaluator for each form that it has met.
class Workspace {
 public:
  explicit Workspace(Runtime& runtime) : runtime_(runtime) {}

  Runtime& runtime() const { return runtime_; }

  // Prepares for a job. After `deadline`, checkpoint() gives the job up.
  void begin(Lane lane, Clock::time_point deadline = Clock::time_point::max());
  Lane lane() const { return lane_; }
  // Publishes counters, and releases the host's lock.
  void end();

  Evaluator& evaluator(const Form& form) {
    const bool known = form.index() < evaluators_.size() && evaluators_[form.index()];
    return known ? *evaluators_[form.index()] : add_evaluator(form);
  }
  void compute(const Recipe& recipe, std::span<Slot> out) {
    evaluator(*recipe.form).compute(recipe, out);
  }

  // The same, on a worker if the run has any. For the work that a cache is filled with.
  void compute_anywhere(Node& node, const Recipe& recipe, std::span<Slot> out);

  // compute(), with `scratch` as the slots. An error that has no stage yet gets `stage`.
  Outcome try_compute(const Recipe& recipe, std::span<Slot> scratch, std::string_view stage);

  // Gives a stage time that this thread has worked for it. A batch is given the time that is left
  // when that of the stages which computed its rows is taken off.
  void count_time(const Node& node, Nanos time);
  void note_counted_time(Nanos time) { counted_time_ += time; }
  Nanos counted_time() const { return counted_time_; }

  // Throws Cancelled if the work should stop. Long computations call it between their pieces.
  void checkpoint() const;

  // Waits until `done()`, passing checkpoints. For waits that are too rare to deserve a signal.
  void poll_until(const std::function<bool()>& done) const;

 private:
  Evaluator& add_evaluator(const Form& form);

  Runtime& runtime_;
  Lane lane_ = Lane::kCompute;
  Clock::time_point deadline_ = Clock::time_point::max();
  Nanos counted_time_{0};
  std::vector<std::unique_ptr<Evaluator>> evaluators_;  // By form.
};

// Counts its own lifetime for a stage. For work in which no other stage has a part.
class TimedWork {
 public:
  TimedWork(Workspace& workspace, const Node& node) : workspace_(workspace), node_(node) {}
  TimedWork(const TimedWork&) = delete;
  TimedWork& operator=(const TimedWork&) = delete;
  ~TimedWork() { workspace_.count_time(node_, Clock::now() - start_); }

 private:
  Workspace& workspace_;
  const Node& node_;
  Clock::time_point start_ = Clock::now();
};

// Computes recipes straight into the rows of a batch.
class RowWriter {
 public:
  explicit RowWriter(Workspace& workspace) : workspace_(workspace) {}

  // Fills the rows of each tensor of `batch` from `first` on. Throws for a row of another shape.
  void write(std::span<const Recipe> recipes, std::span<Tensor> batch, int64_t first);
  // The same, with one evaluator for all the recipes.
  void write(Evaluator& evaluator, std::span<const Recipe> recipes, std::span<Tensor> batch,
             int64_t first);

 private:
  Workspace& workspace_;
  std::vector<Slot> slots_;
  std::vector<Shape> row_shapes_;
  std::vector<int64_t> row_sizes_;
};

}  // namespace feedline
