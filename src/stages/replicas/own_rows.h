#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "feedline/replicas.h"
#include "stages/node_form.h"

// How a replica computes its rows of a batch.
namespace feedline::stages {

struct RowChoice {
  // Among those that share each batch.
  Replica replica;
  // A shorter batch is divided as if it had so many rows.
  int64_t least_rows = 0;
  // Whether missing rows are padded, and a mask is added.
  bool pads = false;
  bool masks_errors = false;
};

// For recipes whose one part is an element of the input of the form's node. The last two arguments
// outlive it, and the evaluators of one form share them.
std::unique_ptr<Evaluator> own_rows_evaluator(const NodeForm& form, Workspace& workspace,
                                              const RowChoice& choice,
                                              std::atomic<bool>& has_warned);

// The fewest rows among the batches that make up a recipe, if that shows without computing it.
std::optional<int64_t> rows_shown_by(const Recipe& recipe);

}  // namespace feedline::stages
