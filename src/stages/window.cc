#include <algorithm>
#include <numeric>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/stacked.h"
#include "stages/window_form.h"

namespace feedline::stages {
namespace {

class WindowCursor final : public Cursor {
 public:
  WindowCursor(Node& node, const Context& context, const WindowLayout& layout, bool only_full)
      : form_(node.state<WindowForm>()),
        is_forced_(node.stage().role() == Stage::Role::kBarrier),
        input_(is_forced_ ? open_forced(node, context) : node.input().open(context)),
        layout_(layout),
        only_full_(only_full) {}

 private:
  using Wide = WindowLayout::Wide;

  Flow advance(Recipes& out, size_t limit) override {
    Flow flow = Flow::kMore;
    if (ready_.empty()) {
      flow = fill(limit);
      cut(limit, flow == Flow::kEnd);
    }
    ready_.pop_into(out, limit);
    const bool has_more = !ready_.empty() || (flow == Flow::kEnd && !buffer_.empty());
    return has_more ? Flow::kMore : flow;
  }

  // Where in the buffer the next window starts. That may be past its end.
  Wide next_start() const { return (Wide{windows_} * layout_.shift) - first_; }

  Flow fill(size_t windows) {
    const size_t before = buffer_.size();
    const Wide missing = next_start() + layout_.span(windows) - before;
    if (missing <= 0) return Flow::kMore;
    const Flow flow = input_->pull(buffer_, static_cast<size_t>(std::min<Wide>(missing, kMaxPull)));
    for (Recipe& recipe : std::span(buffer_).subspan(before)) {
      if (is_forced_ && Held::of(recipe).outcome().error) recipe = hold(Held::of(recipe).outcome());
      has_failure_ = has_failure_ || recipe.has_failed();
    }
    return flow;
  }

  // Near a failure it goes a window at a time, so that an error's place does not depend on `limit`.
  void cut(size_t limit, bool input_ended) {
    for (drop(next_start()); ready_.size() < limit; drop(next_start())) {
      const int64_t count =
          std::min(layout_.count_in(buffer_.size(), only_full_ || !input_ended),
                   has_failure_ ? 1 : static_cast<int64_t>(limit - ready_.size()));
      if (count == 0) {
        if (input_ended) drop(buffer_.size());
        return;
      }
      form_.cut(buffer_, layout_, count, ready_.tail());
      windows_ += count;
    }
  }

  // An error that has happened, and is in no window, takes a position of its own.
  void drop(Wide most) {
    const auto count = static_cast<int64_t>(std::clamp<Wide>(most, 0, buffer_.size()));
    for (int64_t i = 0; has_failure_ && i < count; ++i) {
      if (buffer_[i].has_failed() && !was_in_a_window(first_ + i)) {
        form_.cut({&buffer_[i], 1}, {}, 1, ready_.tail());
      }
    }
    buffer_.erase(buffer_.begin(), buffer_.begin() + count);
    first_ += count;
    has_failure_ = has_failure_ && std::ranges::any_of(buffer_, &Recipe::has_failed);
  }

  bool was_in_a_window(int64_t position) const {
    for (int64_t window = std::min(windows_ - 1, position / layout_.shift); window >= 0; --window) {
      const int64_t offset = position - (window * layout_.shift);
      if (offset >= layout_.span()) break;
      if (offset % layout_.stride == 0) return true;
    }
    return false;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(windows_);
    out.count(first_);
    out.recipes(buffer_);
    ready_.save(out);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    windows_ = in.index(INT64_MAX / 2);
    first_ = in.index(INT64_MAX / 2);
    buffer_ = in.recipes(form_.node().input());
    has_failure_ = std::ranges::any_of(buffer_, &Recipe::has_failed);
    ready_.restore(in, form_.node());
    input_->restore(in);
  }

  const WindowForm& form_;
  bool is_forced_;
  CursorPtr input_;
  WindowLayout layout_;
  bool only_full_;
  int64_t windows_ = 0;
  int64_t first_ = 0;  // The position of the buffer's first recipe.
  Recipes buffer_;
  bool has_failure_ = false;  // In the buffer.
  RecipeQueue ready_;
};

struct WindowCounts {
  Count size;
  Count shift;
  Count stride;

  bool are_constant() const { return size.constant() && shift.constant() && stride.constant(); }
  WindowLayout get(const Context& context) const {
    return {at_least(1, size.get(context), "size"), at_least(1, shift.get(context), "shift"),
            at_least(1, stride.get(context), "stride")};
  }
};

class WindowStage final : public Stage {
 public:
  WindowStage(const StagePtr& source, WindowCounts counts, bool drop_remainder)
      : Stage("window", role_over(*source, counts), {source}),
        counts_(std::move(counts)),
        drop_remainder_(drop_remainder) {
    for (const Count* count : {&counts_.size, &counts_.shift, &counts_.stride}) {
      use_scope(count->scope());
    }
    if (role() == Role::kBarrier) traits_.settle();
    traits_.owes_work = true;
    if (counts_.are_constant()) {
      const WindowLayout layout = counts_.get(Context());
      if (is_finite(cardinality_)) cardinality_ = layout.count_in(cardinality_, drop_remainder);
      traits_.prefetch = divide_rounding_up(traits_.prefetch, layout.shift);
      if (traits_.lookahead != Traits::kUnlimited) traits_.lookahead /= layout.shift;
    } else {
      cardinality_ = kUnknownCardinality;
      traits_.indexable = false;
    }
    const int64_t rows =
        drop_remainder ? counts_.size.constant().value_or(Shape::kUnknown) : Shape::kUnknown;
    for (TensorSpec& component : spec_) component.shape = component.shape.with_inserted(0, rows);
  }

  std::string arguments() const override {
    return text("{}, {}, {}{}", counts_.size, counts_.shift, counts_.stride,
                drop_remainder_ ? ", drop_remainder" : "");
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<WindowCursor>(node, context, counts_.get(context), drop_remainder_);
  }

  // Neighbouring windows that overlap are gathered together, so that they share their recipes.
  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    using Wide = WindowLayout::Wide;
    const WindowLayout layout = counts_.get(context);
    const int64_t length = position_bound(input().cardinality());
    const bool may_share = layout.shift < layout.size && layout.stride <= layout.size;
    std::vector<int64_t> sources;
    Recipes rows;
    for (int64_t run = 0; !positions.empty(); positions = positions.subspan(run)) {
      run = 1;
      while (may_share && run < std::ssize(positions) && positions[run] - run == positions[0])
        ++run;
      const Wide first = std::min<Wide>(Wide{positions[0]} * layout.shift, length - 1);
      const Wide end = std::min<Wide>(first + layout.span(run), length);
      sources.clear();
      for (Wide source = first; source < end; source += run > 1 ? 1 : layout.stride) {
        sources.push_back(static_cast<int64_t>(source));
      }
      rows.clear();
      node.input().gather(context, sources, rows);
      node.state<WindowForm>().cut(rows, run > 1 ? layout : WindowLayout{layout.size}, run, out);
    }
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return node.state<WindowForm>().read(in);
  }

  void write(PlanWriter& out) const override {
    for (const Count* count : {&counts_.size, &counts_.shift, &counts_.stride}) count->write(out);
    out.flag(drop_remainder_);
  }

 private:
  // An element that takes work, and may be in several windows, is computed once for all of them.
  static Role role_over(const Stage& source, const WindowCounts& counts) {
    if (!source.traits().owes_work) return Role::kDeferred;
    if (!counts.are_constant()) return Role::kBarrier;
    const WindowLayout layout = counts.get(Context());
    const bool shares = layout.shift / std::gcd(layout.shift, layout.stride) < layout.size;
    return shares ? Role::kBarrier : Role::kDeferred;
  }

  WindowCounts counts_;
  bool drop_remainder_;
};

const bool kWindowStageRegistered = register_stage("window", [](PlanReader& in) {
  const WindowCounts counts{Count::read(in), Count::read(in), Count::read(in)};
  return make_stage<WindowStage>("window", in.input(), counts, in.flag());
});

}  // namespace

StagePtr window(StagePtr input, const Count& size, const Count& shift, const Count& stride,
                bool drop_remainder) {
  return make_stage<WindowStage>("window", std::move(input), WindowCounts{size, shift, stride},
                                 drop_remainder);
}

}  // namespace feedline::stages
