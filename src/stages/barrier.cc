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
  ready_.restore(in, node_);
  ahead_->restore(in, [&] { return read_pending(in); });
}

Recipes BarrierCursor::read_pending(RecipeReader& in) const { return in.recipes(node_.input()); }

ComputedInput::ComputedInput(Node& node, CursorPtr input, ReadAhead::Plan plan, size_t index)
    : runtime_(node.runtime()),
      giver_(node.input(index)),
      ahead_(runtime_.read_ahead(node, std::move(input), std::move(plan))) {}

ComputedInput::ComputedInput(Node& node, const Context& context, size_t index)
    : ComputedInput(
          node, node.input(index).open(context),
          {.spec = &node.stage().input(index).spec(), .traits = node.stage().input(index).traits()},
          index) {}

Flow ComputedInput::fetch(size_t demand) {
  if (chunk_) return Flow::kMore;
  const Flow flow = ahead_->take(demand, chunk_);
  next_ = 0;
  if (chunk_) bytes_each_ = chunk_->buffered_bytes / chunk_->computed;
  return flow;
}

void ComputedInput::pop() {
  runtime_.count_loaded(bytes_each_);
  if (++next_ == chunk_->computed) chunk_.reset();
}

Recipe ComputedInput::pop_held() {
  Recipe next = std::move(recipe());
  // A restored one is still not ready here if a worker has computed it.
  if (!is_held(next) || !Held::of(next).is_ready()) next = hold(std::move(outcome()), next);
  pop();
  return next;
}

void ComputedInput::save(RecipeWriter& out) const {
  ahead_->save(out, chunk_ ? std::span(chunk_->recipes).subspan(next_) : std::span<Recipe>());
}

void ComputedInput::restore(RecipeReader& in) {
  ahead_->restore(in, [&] { return in.recipes(giver_); });
}

namespace {

class ForcedCursor final : public Cursor {
 public:
  ForcedCursor(Node& node, const Context& context, size_t index) : input_(node, context, index) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const Flow flow = input_.fetch(limit);
    for (; limit > 0 && input_.has_next(); --limit) out.push_back(input_.pop_held());
    return flow;
  }

  void save_state(RecipeWriter& out) const override { input_.save(out); }
  void restore_state(RecipeReader& in) override { input_.restore(in); }

  ComputedInput input_;
};

}  // namespace

void make_groups(Traits& traits, int64_t size) {
  traits.settle();
  traits.owes_work = true;
  traits.prefetch = divide_rounding_up(traits.prefetch, size);
  if (traits.lookahead != Traits::kUnlimited) traits.lookahead = 0;
}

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
