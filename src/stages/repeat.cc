#include "plan/held.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

bool is_one_of_several_shares(const Stage& stage) {
  bool found = false;
  for_each_stage(stage, [&](const Stage& above) {
    found = found || (above.kind() == kShareKind && !above.arguments().starts_with("1,"));
  });
  return found;
}

// To end would leave the other replicas waiting, or tilt a mix. With this code nothing skips it.
Recipe empty_share(const Node& node) {
  return hold_error(
      {Code::kUnavailable,
       "this replica's share of the data is empty; with so little, distribute by batch"},
      node.label());
}

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(Node& node, Context context, int64_t count)
      : node_(node), context_(std::move(context)), count_(count) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (pass_ == count_) return Flow::kEnd;
    if (!input_) open_pass();
    const size_t before = out.size();
    const Flow flow = input_->pull(out, limit);
    pass_is_empty_ = pass_is_empty_ && out.size() == before;
    if (flow != Flow::kEnd) return flow;

    // Going on after an empty pass would spin for ever.
    if (pass_is_empty_ && count_ < 0) {
      if (is_one_of_several_shares(node_.stage())) out.push_back(empty_share(node_));
      return Flow::kEnd;
    }
    input_.reset();
    pass_is_empty_ = true;
    return ++pass_ == count_ ? Flow::kEnd : Flow::kMore;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(pass_);
    out.flag(pass_is_empty_);
    out.flag(input_ != nullptr);
    if (input_) input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    pass_ = in.index(INT64_MAX / 2);
    pass_is_empty_ = in.flag();
    if (!in.flag()) return;
    open_pass();
    input_->restore(in);
  }

  void open_pass() { input_ = node_.input().open(context_.repeated(pass_)); }

  Node& node_;
  Context context_;
  int64_t count_;
  int64_t pass_ = 0;
  bool pass_is_empty_ = true;
  CursorPtr input_;
};

class RepeatStage final : public Stage {
 public:
  RepeatStage(StagePtr source, Count count)
      : Stage("repeat", Role::kOrder, {std::move(source)}), count_(std::move(count)) {
    use_scope(count_.scope());
    const std::optional<int64_t> passes = count_.constant();
    cardinality_ = multiply_cardinalities(
        cardinality_, passes ? std::max(*passes, kInfiniteCardinality) : kUnknownCardinality);
    // TensorFlow calls this endless too. Users rely on that, though the input may be empty.
    if (passes && *passes < 0 && cardinality_ != 0) cardinality_ = kInfiniteCardinality;
    traits_.indexable = traits_.indexable && cardinality_ != kUnknownCardinality;
  }

  std::string arguments() const override {
    return count_.constant() == -1 ? "" : count_.to_string();
  }

  CursorPtr open(Node& node, const Context& context) const override {
    if (traits_.indexable) return Stage::open(node, context);
    return std::make_unique<RepeatCursor>(node, context,
                                          cardinality_ == 0 ? 0 : count_.get(context));
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const int64_t length = position_bound(input().cardinality());
    std::vector<int64_t> within;
    for (size_t i = 0; i < positions.size(); within.clear()) {
      const int64_t pass = positions[i] / length;
      const int64_t start = pass * length;
      for (; i < positions.size() && positions[i] >= start && positions[i] - start < length; ++i) {
        within.push_back(positions[i] - start);
      }
      node.input().gather(context.repeated(pass), within, out);
    }
  }

  void write(PlanWriter& out) const override { count_.write(out); }

 private:
  Count count_;
};

const bool kRepeatStageRegistered =
    register_stage("repeat", [](PlanReader& in) { return repeat(in.input(), Count::read(in)); });

}  // namespace

StagePtr repeat(StagePtr input, const Count& count) {
  return std::make_shared<RepeatStage>(std::move(input), count);
}

}  // namespace feedline::stages
