#pragma once

#include <string>
#include <vector>

#include "plan/runtime.h"
#include "stages/mapping.h"

namespace feedline::stages {

// A function whose one result, the verdict, tells a barrier what to do with an element. It is
// computed in one go with the element. Thread-safe.
class Probe {
 public:
  // With `ordered`, a function that calls user code is called in order on one thread.
  Probe(GraphPtr function, const Stage& input, bool ordered);

  const Graph& function() const { return *function_; }
  bool is_ordered() const { return ordered_; }
  // For the node's Mapper.
  const Mapping& mapping() const { return mapping_; }

  // Throws unless the verdict is a bool.
  void require_predicate() const;
  // As Stage::notes().
  std::string notes(Rewriting rewriting) const;

  // What to read ahead, and how. The verdict is the last value of each outcome.
  CursorPtr open_input(Node& node, const Context& context) const;
  ReadAhead::Plan plan(Mapper& mapper, const Context& context) const;

 private:
  GraphPtr function_;
  bool ordered_;
  Mapping mapping_;
  ElementSpec spec_;
};

// The base of a barrier that has a probe.
class ProbingStage : public Stage {
 public:
  std::string arguments() const override { return probe_.is_ordered() ? "in order" : ""; }
  uint64_t content_hash() const override { return probe_.mapping().hash(); }
  std::string function_name() const final { return probe_.function().name; }
  std::vector<UserCodePtr> user_code() const final { return probe_.function().user_code(); }
  std::string notes(Rewriting rewriting) const final { return probe_.notes(rewriting); }

  // For a node whose state is its Mapper. Only workers are sent these recipes.
  Recipe read_work(Node& node, RecipeReader& in) const override;

 protected:
  ProbingStage(std::string_view kind, StagePtr source, GraphPtr function, bool ordered);

  const Probe probe_;
};

// An element of a chunk that was computed by a probe's plan.
class Probed {
 public:
  // The same plan, with no allocation for each verdict. Only a Probed can read its chunks.
  static ReadAhead::Plan in_columns(ReadAhead::Plan plan);

  Probed(Chunk& chunk, size_t index)
      : chunk_(chunk),
        index_(index),
        error_(chunk.outcomes.empty() ? nullptr : chunk.outcomes[index].error) {}

  bool has_failed() const { return error_ != nullptr; }

  // For one that has not failed: a column in which its verdict has this place(), or else its
  // verdict.
  const Tensor& verdicts() const;
  bool is_in_column() const { return static_cast<bool>(chunk_.column); }
  int64_t place() const { return chunk_.column ? static_cast<int64_t>(index_) : 0; }

  // For a predicate's verdict: whether the element is passed on, as an error is. One whose verdict
  // is no scalar fails in `node`.
  bool passes(const Node& node);

  // For a catch block: makes it fail with the exception in flight.
  void fail_in(const Node& node);

  // What to pass on, which is the error if it has failed. Call it once, last.
  Recipe take();

 private:
  Chunk& chunk_;
  size_t index_;
  std::exception_ptr error_;
};

// A function that gives the first `count` inputs of `function`, and then its outputs.
GraphPtr with_inputs_as_outputs(const Graph& function, size_t count);

// `input`, with only the first `count` components of each element.
StagePtr first_components(StagePtr input, size_t count);

}  // namespace feedline::stages
