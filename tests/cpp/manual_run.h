#pragma once

#include <memory>

#include "runtime/root_cursor.h"
#include "runtime/serial_run.h"
#include "support.h"

namespace feedline::test {

// Epoch 0 of a plan, driven by the test's own thread, so that a test chooses how many recipes each
// pull asks for, how far the jobs have got, and where a snapshot falls.
class ManualRun final : public SerialRun {
 public:
  // `state` is from save() here or in an Iterator, or empty for the start.
  explicit ManualRun(const StagePtr& root, const std::string& state = "");

  // The next `count` recipes, or as many as are left. Runs jobs only when the cursors wait.
  Recipes pull(size_t count = SIZE_MAX, size_t pull_size = Cursor::kMaxPull);
  // Lets the barriers read ahead as far as they will.
  void run_ahead();
  Texts compute(const Recipes& recipes);
  // A snapshot of the cursors as they stand.
  std::string save() const;

 private:
  ManualRun(const StagePtr& root, std::vector<NodeDraws> draws, const std::string& state);

  int width(Lane /*lane*/) const override { return 2; }

  std::vector<NodeDraws> draws_;
  std::unique_ptr<RootCursor> cursor_;
  int64_t received_before_ = 0;
};

}  // namespace feedline::test
