#include "plan/cursor.h"

#include <algorithm>
#include <cassert>

#include "base/random.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"

namespace feedline {
namespace {

class RelayCursor final : public Cursor {
 public:
  explicit RelayCursor(CursorPtr input) : input_(std::move(input)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override { return input_->pull(out, limit); }
  void save_state(RecipeWriter& out) const override { input_->save(out); }
  void restore_state(RecipeReader& in) override { input_->restore(in); }

  CursorPtr input_;
};

}  // namespace

Context Context::repeated(int64_t count) const { return {mix(~pass, count), outer, strand}; }

uint64_t Context::draw(int64_t position) const { return mix(pass, position); }

const OuterElement& Context::outer_of(const Scope& scope) const {
  const OuterElement* element = outer.get();
  while (element->scope != &scope) element = element->enclosing.get();
  return *element;
}

Flow Cursor::pull(Recipes& out, size_t limit) {
  assert(limit > 0);
  if (ended_) return Flow::kEnd;
  limit = std::min(limit, kMaxPull);
  const size_t before = out.size();
  Flow flow{};
  if (counted_by_) {
    const CursorTimer::Scope timed(counted_by_->runtime().cursor_timer(), counted_by_->counters());
    flow = advance(out, limit);
    counted_by_->counters().count_pull(out.size() - before, flow == Flow::kWait);
  } else {
    flow = advance(out, limit);
  }
  assert(out.size() - before <= limit);
  ended_ = flow == Flow::kEnd;
  return flow;
}

void Cursor::save(RecipeWriter& out) const {
  out.flag(ended_);
  if (!ended_) save_state(out);
}

void Cursor::restore(RecipeReader& in) {
  ended_ = in.flag();
  if (!ended_) restore_state(in);
}

CursorPtr pass_through(CursorPtr input) { return std::make_unique<RelayCursor>(std::move(input)); }

Recipes& RecipeQueue::tail() {
  if (taken_ >= size()) {
    recipes_.erase(recipes_.begin(), recipes_.begin() + static_cast<ptrdiff_t>(taken_));
    taken_ = 0;
  }
  return recipes_;
}

void RecipeQueue::pop_into(Recipes& out, size_t limit) {
  const auto moved = std::span(recipes_).subspan(taken_, std::min(limit, size()));
  out.insert(out.end(), std::move_iterator(moved.begin()), std::move_iterator(moved.end()));
  taken_ += moved.size();
}

void RecipeQueue::save(RecipeWriter& out) const {
  out.recipes(std::span(recipes_).subspan(taken_));
}

void RecipeQueue::restore(RecipeReader& in, const Node& giver) { recipes_ = in.recipes(giver); }

}  // namespace feedline
