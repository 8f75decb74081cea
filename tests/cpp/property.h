#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "support.h"

// What property_test.cc builds its random pipelines from.
namespace feedline::test {

// Of numbers in [0, kBound), and errors.
using List = std::vector<int64_t>;
constexpr int64_t kBound = 1000;
constexpr int64_t kError = -1;

struct Pipeline {
  Dataset dataset;  // Of int64 scalars.
  List model;       // What it must give.
};

// The same seed builds the same pipeline.
class Builder {
 public:
  explicit Builder(uint64_t seed) : random_(seed), may_draw_(seed % 4 == 0) {}

  Pipeline build(int64_t stages);
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

  // Whether a step may give elements that no model predicts. If it does, it calls note_draw().
  bool may_draw() const { return may_draw_; }
  void note_draw() { has_drawn_ = true; }
  // Then the model only gives a rough size.
  bool has_drawn() const { return has_drawn_; }
  // Then the cardinality may be too high: unbatch gives one error for all the rows of a batch.
  bool may_fail() const { return may_fail_; }

 private:
  Pipeline source();
  Pipeline extend(const Dataset& in, const List& list);
  Pipeline repeat(const Dataset& in, const List& list, int64_t count);
  Pipeline rebatch(const Dataset& input, const List& given, int64_t size);
  Pipeline zip(const Dataset& in, const List& list);
  Dataset draw(const Dataset& in, int64_t n);

  std::mt19937_64 random_;
  bool may_draw_;
  bool has_drawn_ = false;
  bool may_fail_ = false;
};

// Adds stages to a pipeline, and does the same to its model.
using PipelineStep = Pipeline (*)(Builder& builder, const Dataset& in, const List& list);

// Call it to initialise a constant at namespace scope, beside the stage's conformance rows.
bool register_step(const char* name, PipelineStep step);

// The same for a stage that starts a pipeline, and is to give `list` if it can.
using PipelineSource = Pipeline (*)(Builder& builder, const List& list);
bool register_source(const char* name, PipelineSource source);

// The input for a stage that drops positions. Such a stage keeps an error that has already
// happened, and the model cannot tell which have, so this removes any that may have.
Pipeline droppable(const Dataset& in, const List& list);

List slice(const List& list, int64_t first, int64_t count, int64_t step = 1);
// An error stays one error.
List expand(const List& list, const std::function<List(int64_t)>& function);

}  // namespace feedline::test
