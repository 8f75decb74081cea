// take, skip, shard and share: the stages that keep evenly spaced elements.

#include <algorithm>

#include "base/shapes.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// Positions first, first + step, ...: `count` of them, or without end for kInfiniteCardinality.
struct Stride {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = kInfiniteCardinality;

  int64_t cardinality(int64_t input) const {
    if (count == 0) return 0;
    if (is_finite(input)) input = divide_rounding_up(std::max<int64_t>(input - first, 0), step);
    return min_cardinality(input, count);
  }
};

class StrideCursor final : public Cursor {
 public:
  StrideCursor(Node& node, const Context& context, const Stride& stride)
      : node_(node),
        step_(stride.step),
        to_drop_(stride.first),
        left_(position_bound(stride.count)) {
    if (left_ > 0) input_ = node.input().open(context);
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const Flow flow = kept_.empty() ? select(limit) : Flow::kMore;
    kept_.pop_into(out, limit);
    return kept_.empty() ? flow : Flow::kMore;
  }

  Flow select(size_t limit) {
    if (left_ == 0) return Flow::kEnd;
    const auto wanted = std::min(static_cast<int64_t>(limit), left_);
    const auto needed = __int128_t{to_drop_} + (__int128_t{wanted - 1} * step_) + 1;
    pulled_.clear();
    const Flow flow =
        input_->pull(pulled_, static_cast<size_t>(std::min<__int128_t>(needed, kMaxPull)));
    Recipes& kept = kept_.tail();
    for (Recipe& recipe : pulled_) {
      const bool selected = to_drop_-- == 0;
      if (selected) {
        to_drop_ = step_ - 1;
        --left_;
      }
      if (selected || recipe.has_failed()) kept.push_back(std::move(recipe));
    }
    if (left_ > 0) return flow;
    input_.reset();  // It may be reading ahead.
    return Flow::kEnd;
  }

  void save_state(RecipeWriter& out) const override {
    kept_.save(out);
    out.count(to_drop_);
    out.integer(left_);
    if (left_ > 0) input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    kept_.restore(in, node_);
    to_drop_ = in.index();
    left_ = std::clamp<int64_t>(in.integer(), 0, left_);
    if (left_ > 0) input_->restore(in);
  }

  const Node& node_;
  CursorPtr input_;
  int64_t step_;
  int64_t to_drop_;
  int64_t left_;
  Recipes pulled_;
  RecipeQueue kept_;  // Errors can make it more than was asked for.
};

using StrideRule = Stride (*)(std::span<const int64_t> arguments);

class StrideStage final : public Stage {
 public:
  StrideStage(std::string_view kind, StagePtr source, std::vector<Count> counts, StrideRule rule)
      : Stage(kind, Role::kOrder, {std::move(source)}), counts_(std::move(counts)), rule_(rule) {
    for (const Count& count : counts_) use_scope(count.scope());
    if (std::ranges::any_of(counts_, &Count::scope)) {
      cardinality_ = kUnknownCardinality;
      traits_.indexable = false;
    } else {
      cardinality_ = stride(Context()).cardinality(cardinality_);
    }
  }

  std::string arguments() const override { return join(counts_); }

  bool thins_input() const override { return kind() == "shard"; }

  CursorPtr open(Node& node, const Context& context) const override {
    if (traits_.indexable) return Stage::open(node, context);
    return std::make_unique<StrideCursor>(node, context, stride(context));
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const Stride kept = stride(context);
    std::vector<int64_t> sources;
    sources.reserve(positions.size());
    for (const int64_t position : positions) {
      sources.push_back(add_dims(kept.first, multiply_dims(position, kept.step)));
    }
    node.input().gather(context, sources, out);
  }

  void write(PlanWriter& out) const override {
    for (const Count& count : counts_) count.write(out);
  }

 private:
  Stride stride(const Context& context) const {
    std::array<int64_t, 2> values{};
    for (size_t i = 0; i < counts_.size(); ++i) values[i] = counts_[i].get(context);
    return rule_(values);
  }

  std::vector<Count> counts_;
  StrideRule rule_;
};

StagePtr strided(std::string_view kind, StagePtr input, std::vector<Count> counts,
                 StrideRule rule) {
  return make_stage<StrideStage>(kind, kind, std::move(input), std::move(counts), rule);
}

Stride shard_stride(std::span<const int64_t> n) {
  at_least(1, n[0], "num_shards");
  if (n[1] < 0 || n[1] >= n[0]) invalid("index must be in [0, {}), got {}", n[0], n[1]);
  return {.first = n[1], .step = n[0]};
}

const bool kStrideStageRegistered =
    register_stage("take", [](PlanReader& in) { return take(in.input(), Count::read(in)); }) &&
    register_stage("skip", [](PlanReader& in) { return skip(in.input(), Count::read(in)); }) &&
    register_stage("shard",
                   [](PlanReader& in) {
                     const Count num_shards = Count::read(in);
                     return shard(in.input(), num_shards, Count::read(in));
                   }) &&
    register_stage(kShareKind, [](PlanReader& in) {
      const Count count = Count::read(in);
      return strided(kShareKind, in.input(), {count, Count::read(in)}, shard_stride);
    });

}  // namespace

StagePtr take(StagePtr input, const Count& count) {
  return strided("take", std::move(input), {count}, [](std::span<const int64_t> n) {
    return Stride{.count = n[0] < 0 ? kInfiniteCardinality : n[0]};
  });
}

StagePtr skip(StagePtr input, const Count& count) {
  return strided("skip", std::move(input), {count}, [](std::span<const int64_t> n) {
    return n[0] < 0 ? Stride{.count = 0} : Stride{.first = n[0]};
  });
}

StagePtr shard(StagePtr input, const Count& num_shards, const Count& index) {
  return strided("shard", std::move(input), {num_shards, index}, shard_stride);
}

StagePtr share_of(StagePtr input, const Replica& replica) {
  return strided(kShareKind, std::move(input), {replica.count, replica.rank}, shard_stride);
}

}  // namespace feedline::stages
