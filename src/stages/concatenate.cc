#include <algorithm>

#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/common_spec.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class ConcatenateCursor final : public Cursor {
 public:
  ConcatenateCursor(Node& node, Context context) : node_(node), context_(std::move(context)) {
    open_input(0);
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const Flow flow = input_->pull(out, limit);
    if (flow != Flow::kEnd || index_ + 1 == node_.inputs().size()) return flow;
    open_input(index_ + 1);
    return Flow::kMore;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(index_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    open_input(in.index(std::ssize(node_.inputs())));
    input_->restore(in);
  }

  void open_input(size_t index) {
    index_ = index;
    input_ = open_side(node_, context_, index);
  }

  Node& node_;
  Context context_;
  size_t index_ = 0;
  CursorPtr input_;
};

class ConcatenateStage final : public Stage {
 public:
  explicit ConcatenateStage(std::vector<StagePtr> sources)
      : Stage("concatenate", Role::kOrder, std::move(sources)) {
    spec_ = common_spec(inputs());
    cardinality_ = 0;
    for (const StagePtr& each : inputs()) {
      if (is_finite(cardinality_)) starts_.push_back(cardinality_);
      cardinality_ = add_cardinalities(cardinality_, each->cardinality());
      traits_.indexable = traits_.indexable && cardinality_ != kUnknownCardinality;
    }
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ConcatenateCursor>(node, context);
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const auto input_of = [&](int64_t position) {
      return std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
    };
    std::vector<int64_t> within;
    for (size_t i = 0; i < positions.size(); within.clear()) {
      const auto index = input_of(positions[i]);
      for (; i < positions.size() && input_of(positions[i]) == index; ++i) {
        within.push_back(positions[i] - starts_[index]);
      }
      node.input(index).gather(context, within, out);
    }
  }

 private:
  std::vector<int64_t> starts_;  // Of each input, up to the first endless one.
};

const bool kConcatenateStageRegistered = register_stage("concatenate", [](PlanReader& in) {
  return make_stage<ConcatenateStage>("concatenate", in.inputs);
});

}  // namespace

// Datasets that are joined in a loop become one wide stage, not a deep plan.
StagePtr concatenate(const StagePtr& first, const StagePtr& second) {
  std::vector<StagePtr> inputs;
  for (const StagePtr& side : {first, second}) {
    if (dynamic_cast<const ConcatenateStage*>(side.get())) {
      inputs.insert(inputs.end(), side->inputs().begin(), side->inputs().end());
    } else {
      inputs.push_back(side);
    }
  }
  return make_stage<ConcatenateStage>("concatenate", std::move(inputs));
}

}  // namespace feedline::stages
