#pragma once

#include "runtime/serial_run.h"

namespace feedline {

// Passes over a plan that the calling thread makes alone, jobs and all. It is for a kernel that
// reads a nested dataset, and is already one of many that run in parallel.
class InlineRun final : public SerialRun {
 public:
  // Every random stage starts from `seeds`.
  InlineRun(const StagePtr& root, const DrawKeys& seeds);

  // Starts a pass, and ends any earlier one.
  void open(const Context& context);
  // Lets go of all that the pass holds.
  void close();

  // As Cursor::pull(), but where that would wait, this does the work.
  Flow pull(Recipes& out, size_t limit);
  void compute(const Recipe& recipe, std::span<Slot> out) { workspace_.compute(recipe, out); }

 private:
  CursorPtr cursor_;
};

}  // namespace feedline
