#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "expr/trace.h"
#include "plan/recipe.h"

namespace feedline {

class RecipeReader;

// The outer element that a dataset inside flat_map or interleave was made for.
struct OuterElement {
  const Scope* scope = nullptr;
  Recipe bindings;                // Forced.
  std::vector<int64_t> integers;  // The value of each binding that is an integer scalar.
  int64_t position = 0;
  uint64_t pass = 0;  // The inner dataset's Context::pass.
  std::shared_ptr<const OuterElement> enclosing;
};

// What differs between the cursors that one run opens for one stage.
struct Context {
  static constexpr int kMaxStrands = 256;

  // Hashes every enclosing repeat count and outer position, so that each pass draws anew.
  uint64_t pass = 0;
  std::shared_ptr<const OuterElement> outer;
  // Generators in different strands run on different threads. It never changes an element.
  int strand = 0;

  Context repeated(int64_t count) const;
  // The random position of the element at `position` in a stage's input.
  uint64_t draw(int64_t position) const;
  const OuterElement& outer_of(const Scope& scope) const;
};

enum class Flow : uint8_t {
  kMore,  // Pull again.
  kWait,  // Nothing more will come until a job finishes.
  kEnd,   // Nothing more will come.
};

// A stage's running state. It decides which recipes come next, and that depends on its input alone,
// never on timing or on how many are asked for. It does bounded work, and never waits: it has no
// thread, lock, timer or cancellation code. One thread at a time uses a run's cursors.
class Cursor {
 public:
  // The most that one pull may ask for.
  static constexpr size_t kMaxPull = 4096;

  virtual ~Cursor() = default;

  // Appends at most `limit` recipes, perhaps none, whatever it returns. `limit` is also a demand:
  // a cursor asks its input for no more than it needs to meet it, since user code may be up there.
  Flow pull(Recipes& out, size_t limit);

  // Restore only a cursor that is newly opened, with the same context.
  void save(RecipeWriter& out) const;
  void restore(RecipeReader& in);

 private:
  friend class Node;

  // `limit` is in [1, kMaxPull]. Not called again after kEnd.
  virtual Flow advance(Recipes& out, size_t limit) = 0;
  virtual void save_state(RecipeWriter& out) const = 0;
  virtual void restore_state(RecipeReader& in) = 0;

  Node* counted_by_ = nullptr;
  bool ended_ = false;
};

using CursorPtr = std::unique_ptr<Cursor>;

// For a stage that gives just what `input` does. A cursor counts for one node, so it cannot return
// `input` itself.
CursorPtr pass_through(CursorPtr input);

// Recipes that a cursor has and has not passed on yet.
class RecipeQueue {
 public:
  bool empty() const { return size() == 0; }
  size_t size() const { return recipes_.size() - taken_; }

  // For appending to.
  Recipes& tail();
  Recipe pop() { return std::move(recipes_[taken_++]); }
  // Moves at most `limit` recipes to `out`.
  void pop_into(Recipes& out, size_t limit);

  void save(RecipeWriter& out) const;
  // The recipes are elements of `giver`.
  void restore(RecipeReader& in, const Node& giver);

 private:
  Recipes recipes_;
  size_t taken_ = 0;
};

}  // namespace feedline
