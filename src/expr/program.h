#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/system.h"
#include "expr/graph.h"
#include "expr/op.h"

namespace feedline {

// A graph made ready to run. Immutable: each thread runs it through its own Frame.
class Program {
 public:
  explicit Program(GraphPtr graph);

  const Graph& graph() const { return *graph_; }

  // Whether running it once on stacked inputs gives the stacked results of running it on each row.
  bool maps_rows() const { return maps_rows_; }

 private:
  friend class Frame;

  void place_outputs();
  void find_last_uses();

  GraphPtr graph_;
  // For each output, the values that are computed straight into its slot. Empty if it is copied.
  std::vector<std::vector<ValueId>> born_in_output_;
  // For each node, the values that are not needed after it.
  std::vector<std::vector<ValueId>> dead_after_;
  bool maps_rows_;
};

using ProgramPtr = std::shared_ptr<const Program>;

// The program that applies `functions` one after another. Its nodes' segments index that list.
ProgramPtr compile(std::span<const GraphPtr> functions, Rewriting rewriting);

struct OpTiming {
  Nanos time{0};
  int64_t bytes = 0;
};

// The kernels and intermediate values of one thread's runs of a program.
class Frame {
 public:
  explicit Frame(ProgramPtr program);

  // A slot stays bound until it is replaced. run() only reads the inputs.
  void bind_input(size_t index, Slot& slot) { table_[program_->graph().inputs[index]] = &slot; }
  void bind_output(size_t index, Slot& slot) {
    outputs_[index] = &slot;
    for (const ValueId id : program_->born_in_output_[index]) table_[id] = &slot;
  }

  // `keys` has an entry for each segment. `timings`, if not empty, gets one for each node.
  void run(const DrawKeys* keys, uint64_t draw, std::span<OpTiming> timings = {});

  // The node that was running when run() threw.
  const GraphNode& failed_node() const { return program_->graph().nodes.at(position_); }

 private:
  bool is_long(const GraphNode& node) const;

  ProgramPtr program_;
  std::vector<Kernel> kernels_;
  std::vector<Slot> own_;
  std::vector<Slot*> table_;  // By value.
  std::vector<Slot*> outputs_;
  size_t position_ = 0;
};

}  // namespace feedline
