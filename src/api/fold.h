#pragma once

#include <span>
#include <vector>

#include "expr/program.h"

namespace feedline {

// Runs the function of a reduction, whose inputs are the state, an element and its captures.
class Fold {
 public:
  explicit Fold(const GraphPtr& function)
      : frame_(compile({&function, 1}, Rewriting::kKeepingFailures)),
        inputs_(function->inputs.size()),
        next_(function->outputs.size()) {
    for (size_t i = 0; i < inputs_.size(); ++i) frame_.bind_input(i, inputs_[i]);
    for (size_t i = 0; i < next_.size(); ++i) frame_.bind_output(i, next_[i]);
  }

  std::span<Slot> inputs() { return inputs_; }
  std::span<Slot> state() { return inputs().first(next_.size()); }
  std::span<Slot> element(size_t width) { return inputs().subspan(next_.size(), width); }

  void step(const DrawKeys* keys, uint64_t draw) {
    frame_.run(keys, draw);
    std::ranges::swap_ranges(next_, state());
  }

 private:
  Frame frame_;
  std::vector<Slot> inputs_;
  std::vector<Slot> next_;
};

}  // namespace feedline
