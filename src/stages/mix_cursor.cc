#include "stages/mix_cursor.h"

#include <algorithm>

#include "plan/recipe_wire.h"
#include "stages/barrier.h"

namespace feedline::stages {
namespace {

// It picks for the whole demand at once, and asks each input for just its share. An input counts
// as ended only when its turn finds it empty, so the order does not depend on how far it was read.
class MixCursor final : public Cursor {
 public:
  MixCursor(Node& node, const Context& context, size_t first_input, PickerPtr picker,
            bool stop_on_empty)
      : node_(node),
        picker_(std::move(picker)),
        sides_(node.inputs().size() - first_input),
        num_live_(sides_.size()),
        stop_on_empty_(stop_on_empty) {
    for (size_t i = 0; i < sides_.size(); ++i) {
      sides_[i].cursor = open_side(node, context, first_input + i);
    }
  }

 private:
  struct Side {
    CursorPtr cursor;  // Null once its turn has found it empty.
    RecipeQueue ready;
    Flow flow = Flow::kMore;  // Of the last pull.
    size_t owed = 0;          // How many of the picks to come are its.
    bool is_listed = false;   // In `short_sides_`.
  };

  Flow advance(Recipes& out, size_t limit) override {
    const Flow picking = plan(limit);
    pull_shares(limit);
    Flow flow = serve(out, limit);
    if (flow == Flow::kMore && picks_.empty()) flow = picking;
    if (flow == Flow::kEnd) {  // The rest may be reading ahead.
      sides_.clear();
      picker_.reset();
    }
    return flow;
  }

  Flow plan(size_t limit) {
    const size_t planned = picks_.size();
    if (planned >= limit) return Flow::kMore;
    const Flow flow = picker_->pick(limit - planned, picks_, errors_);
    for (const int32_t pick : std::span(picks_).subspan(planned)) owe(pick);
    return flow;
  }

  void owe(int32_t pick) {
    if (pick == Picker::kFailed) return;
    Side& side = sides_[pick];
    ++side.owed;
    if (!std::exchange(side.is_listed, true)) short_sides_.push_back(&side);
  }

  // All are pulled before any is waited for, so that they work at the same time.
  void pull_shares(size_t limit) {
    std::erase_if(short_sides_, [&](Side* side) {
      const size_t wanted = std::min(side->owed, limit);
      if (side->flow != Flow::kEnd && side->ready.size() < wanted) {
        side->flow = side->cursor->pull(side->ready.tail(), wanted - side->ready.size());
      }
      side->is_listed = side->flow != Flow::kEnd && side->ready.size() < side->owed;
      return !side->is_listed;
    });
  }

  Flow serve(Recipes& out, size_t limit) {
    Flow flow = Flow::kMore;
    size_t used = 0;
    for (const size_t most = std::min(limit, picks_.size()); used < most; ++used) {
      const int32_t pick = picks_[used];
      if (pick == Picker::kFailed) {
        out.push_back(errors_.pop());
        continue;
      }
      Side& side = sides_[pick];
      if (!side.ready.empty()) {
        out.push_back(side.ready.pop());
        --side.owed;
      } else if (side.flow != Flow::kEnd) {
        flow = side.flow;
        break;
      } else if (side.cursor) {
        if (stop_on_empty_ || --num_live_ == 0) return Flow::kEnd;
        side.cursor.reset();
        if (picker_->retire(pick, picks_.size() - used - 1)) {
          for (Side& each : sides_) each.owed = 0;
          used = picks_.size();
          break;
        }
      }
    }
    picks_.erase(picks_.begin(), picks_.begin() + static_cast<ptrdiff_t>(used));
    return flow;
  }

  void save_state(RecipeWriter& out) const override {
    picker_->save(out);
    out.count(picks_.size());
    for (const int32_t pick : picks_) out.count(pick + 1);
    errors_.save(out);
    for (const Side& side : sides_) {
      out.flag(side.cursor != nullptr);
      if (!side.cursor) continue;
      side.ready.save(out);
      side.cursor->save(out);
    }
  }

  void restore_state(RecipeReader& in) override {
    picker_->restore(in);
    picks_.resize(in.length());
    for (int32_t& pick : picks_) {
      pick = static_cast<int32_t>(in.index(std::ssize(sides_) + 1)) - 1;
      owe(pick);
    }
    errors_.restore(in, node_);
    for (Side& side : sides_) {
      if (in.flag()) {
        side.ready.restore(in, node_);
        side.cursor->restore(in);
      } else {
        side.cursor.reset();
        side.flow = Flow::kEnd;
        --num_live_;
      }
    }
    const auto failed = std::ranges::count(picks_, Picker::kFailed);
    if (num_live_ == 0 || std::cmp_not_equal(failed, errors_.size())) {
      damaged("a mix does not add up");
    }
  }

  const Node& node_;
  PickerPtr picker_;
  Picker::Picks picks_;
  RecipeQueue errors_;
  std::vector<Side> sides_;
  std::vector<Side*> short_sides_;  // Those that may owe more than they have ready.
  size_t num_live_;
  bool stop_on_empty_;
};

}  // namespace

CursorPtr open_mix(Node& node, const Context& context, size_t first_input, PickerPtr picker,
                   bool stop_on_empty) {
  return std::make_unique<MixCursor>(node, context, first_input, std::move(picker), stop_on_empty);
}

}  // namespace feedline::stages
