#include "stages/barrier.h"

#include "plan/held.h"
#include "plan/recipe_wire.h"

namespace feedline::stages {

BarrierCursor::BarrierCursor(Node& node, CursorPtr input, ReadAhead::Plan plan)
    : node_(node), ahead_(node.runtime().read_ahead(node, std::move(input), std::move(plan))) {}

Flow BarrierCursor::advance(Recipes& out, size_t limit) {
  if (ready_.empty()) {
    const Flow flow = ahead_->take(limit, chunk_);
    if (!chunk_) return flow;
    const size_t bytes = emit(*chunk_, ready_.tail());
    bytes_each_ = ready_.empty() ? 0 : bytes / ready_.size();
  }
  node_.runtime().count_loaded(bytes_each_ * std::min(limit, ready_.size()));
  ready_.pop_into(out, limit);
  if (ready_.empty()) chunk_.reset();
  return Flow::kMore;
}

void BarrierCursor::save_state(RecipeWriter& out) const {
  ready_.save(out);
  ahead_->save(out, {});
}

void BarrierCursor::restore_state(RecipeReader& in) {
  ready_.restore(in);
  ahead_->restore(in);
}

namespace {

// Unlike a BarrierCursor it saves what it has not passed on as input, so that a restored one
// computes that again before anyone looks at it.
class ForcedCursor final : public Cursor {
 public:
  ForcedCursor(Node& node, const Context& context, size_t index) : node_(node) {
    const Stage& input = node.stage().input(index);
    ahead_ = node.runtime().read_ahead(node, node.input(index).open(context),
                                       {.spec = &input.spec(), .traits = input.traits()});
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (!chunk_) {
      const Flow flow = ahead_->take(limit, chunk_);
      if (!chunk_) return flow;
      next_ = 0;
    }
    for (; limit > 0 && next_ < chunk_->computed; --limit, ++next_) {
      Recipe recipe = std::move(chunk_->recipes[next_]);
      Outcome& outcome = chunk_->outcomes[next_];
      node_.runtime().count_loaded(chunk_->buffered_bytes / chunk_->computed);
      out.push_back(is_held(recipe) ? std::move(recipe) : hold(std::move(outcome), recipe));
    }
    if (next_ == chunk_->computed) chunk_.reset();
    return Flow::kMore;
  }

  void save_state(RecipeWriter& out) const override {
    ahead_->save(out, chunk_ ? std::span(chunk_->recipes).subspan(next_) : std::span<Recipe>());
  }
  void restore_state(RecipeReader& in) override { ahead_->restore(in); }

  Node& node_;
  std::unique_ptr<ReadAhead> ahead_;
  ChunkPtr chunk_;
  size_t next_ = 0;
};

}  // namespace

CursorPtr open_forced(Node& node, const Context& context, size_t index) {
  return std::make_unique<ForcedCursor>(node, context, index);
}

// This decides the layout of a state, so it must not look at hints.
CursorPtr open_side(Node& node, const Context& context, size_t index) {
  const Stage& stage = node.stage();
  bool held_back = false;
  if (stage.traits().has_ordered_code && stage.input(index).traits().has_user_code) {
    for (size_t other = 0; other < stage.inputs().size() && !held_back; ++other) {
      held_back = other != index && stage.input(other).traits().has_ordered_code;
    }
  }
  return held_back ? open_forced(node, context, index) : node.input(index).open(context);
}

}  // namespace feedline::stages
