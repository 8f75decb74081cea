#pragma once

#include <memory>

#include "plan/node.h"
#include "plan/runtime.h"

namespace feedline::stages {

// The base of a cursor that turns computed chunks of its input into recipes.
class BarrierCursor : public Cursor {
 protected:
  BarrierCursor(Node& node, CursorPtr input, ReadAhead::Plan plan);

 private:
  // Appends what the chunk's elements become, and returns the bytes of the values among that.
  virtual size_t emit(Chunk& chunk, Recipes& out) = 0;

  Flow advance(Recipes& out, size_t limit) final;
  void save_state(RecipeWriter& out) const final;
  void restore_state(RecipeReader& in) final;

  Node& node_;
  std::unique_ptr<ReadAhead> ahead_;
  RecipeQueue ready_;
  ChunkPtr chunk_;  // Keeps `ready_` in the budget.
  size_t bytes_each_ = 0;
};

// A cursor over one of the node's inputs whose recipes are all Held, and ready.
CursorPtr open_forced(Node& node, const Context& context, size_t index = 0);

// A cursor over one of several inputs. User code with state in one of them keeps the stage from
// being read ahead, so user code in any other gets a read-ahead of its own.
CursorPtr open_side(Node& node, const Context& context, size_t index);

}  // namespace feedline::stages
