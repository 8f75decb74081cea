#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

#include "feedline/error.h"
#include "plan/recipe.h"

namespace feedline {

class RecipeReader;

// The payload of a forced recipe: its outcome, and the origin that can give that outcome again.
// A state stores only the origin, so a restored one is computed when it is first needed.
class Held final : public Payload {
 public:
  // `origin` has no form if nothing can recompute the outcome. It must hold no values itself.
  Held(Outcome outcome, Recipe origin);
  // Not computed yet. `token` is Runtime::restore_token(), and is kept until it is.
  Held(Recipe origin, std::shared_ptr<const void> token);

  // Of a recipe whose payload is one.
  static Held& of(const Recipe& recipe) { return static_cast<Held&>(*recipe.payload); }

  bool is_ready() const { return ready_.load(std::memory_order_acquire); }
  // Once it is ready.
  const Outcome& outcome() const { return outcome_; }
  // It has no form if there is none.
  const Recipe& origin() const { return origin_; }
  // As Form::origin().
  std::string describe() const { return origin_.form ? origin_.form->origin(origin_) : ""; }

  // The values, of which there are `width`, computed now if need be. Throws the outcome's error.
  const Element& values(Workspace& workspace, size_t width);

  Ref<Payload> without_values() override;
  bool has_failed() const override { return !origin_.form && outcome_.error; }

  // Read it back with RecipeReader::held().
  void write(RecipeWriter& out);

 private:
  friend class RecipeReader;

  // Stages call RecipeReader::held(), which checks the result.
  static Ref<Held> read(RecipeReader& in);

  Recipe origin_;
  Outcome outcome_;
  std::atomic<bool> ready_;
  std::mutex computing_;
  std::shared_ptr<const void> token_;
  Ref<Held> bare_;  // So that the rows of one element share one origin in a state.
};

// The recipe that stands for a Held payload.
Recipe held_recipe(Ref<Held> held);
bool is_held(const Recipe& recipe);

// The forced recipe for what `recipe` gave.
Recipe hold(Outcome outcome, const Recipe& recipe = {});
// The forced recipe for an error that arises in the stage with that label.
Recipe hold_error(Error error, std::string_view stage);

}  // namespace feedline
