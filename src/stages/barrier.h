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
  // Reads a list of the recipes that `input` gives. By default they are the node's input's.
  virtual Recipes read_pending(RecipeReader& in) const;

  Flow advance(Recipes& out, size_t limit) final;
  void save_state(RecipeWriter& out) const final;
  void restore_state(RecipeReader& in) final;

  Node& node_;
  std::unique_ptr<ReadAhead> ahead_;
  RecipeQueue ready_;
  ChunkPtr chunk_;  // Keeps `ready_` in the budget.
  size_t bytes_each_ = 0;
};

// A barrier's input, computed ahead and used one element at a time. It saves the elements that are
// not used yet as input, so that a restored one computes them again before anyone looks at them.
class ComputedInput {
 public:
  // `input` gives the elements of the node's input `index`.
  ComputedInput(Node& node, CursorPtr input, ReadAhead::Plan plan, size_t index = 0);
  // Over one of the node's inputs, as it is.
  ComputedInput(Node& node, const Context& context, size_t index = 0);

  bool has_next() const { return chunk_ != nullptr; }
  // Tries to make has_next() true, and then returns kMore. `demand` is as a cursor's limit.
  Flow fetch(size_t demand);

  // Of the next element. A caller that takes from any must pop() it.
  Recipe& recipe() { return chunk_->recipes[next_]; }
  Outcome& outcome() { return chunk_->outcomes[next_]; }
  Chunk& chunk() { return *chunk_; }
  size_t index() const { return next_; }
  void pop();
  // pop(), which gives the element as a Held recipe that is ready.
  Recipe pop_held();

  void save(RecipeWriter& out) const;
  void restore(RecipeReader& in);

 private:
  Runtime& runtime_;
  const Node& giver_;
  std::unique_ptr<ReadAhead> ahead_;
  ChunkPtr chunk_;
  size_t next_ = 0;
  size_t bytes_each_ = 0;
};

// For a barrier that joins about `size` elements into one, which is copied together when it is
// computed. Its own read-ahead uses up whatever user code above it may run ahead.
void make_groups(Traits& traits, int64_t size);

// A cursor over one of the node's inputs whose recipes are all Held, and ready.
CursorPtr open_forced(Node& node, const Context& context, size_t index = 0);

// A cursor over one of several inputs. User code with state in one of them keeps the stage from
// being read ahead, so user code in any other gets a read-ahead of its own.
CursorPtr open_side(Node& node, const Context& context, size_t index);

}  // namespace feedline::stages
