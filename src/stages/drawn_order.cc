#include "stages/drawn_order.h"

#include <algorithm>
#include <mutex>

#include "plan/node.h"

namespace feedline::stages {
namespace {

using WeakStages = std::vector<std::weak_ptr<const Stage>>;

// The nearest stage that gives `stage` another order in every epoch, and the cuts on the way.
const Stage* find_reshuffle(const StagePtr& stage, WeakStages& takes, WeakStages& skips) {
  if (stage->random_depth() == 0 || stage->freezes_input()) return nullptr;
  const DrawnOrder* order = DrawnOrder::of(*stage);
  if (order && order->redraws() && !stage->inputs().empty()) return stage.get();
  for (const StagePtr& input : stage->inputs()) {
    if (const Stage* found = find_reshuffle(input, takes, skips)) {
      if (stage->kind() == "take") takes.emplace_back(stage);
      if (stage->kind() == "skip") skips.emplace_back(stage);
      return found;
    }
  }
  return nullptr;
}

bool lists_stage(const WeakStages& stages, const std::weak_ptr<const Stage>& wanted) {
  return std::ranges::any_of(stages, [&](const auto& each) {
    return !each.owner_before(wanted) && !wanted.owner_before(each);
  });
}

}  // namespace

std::string seed_arguments(std::optional<int64_t> seed, bool reshuffle) {
  std::vector<std::string> parts;
  if (seed) parts.push_back(text("seed={}", *seed));
  if (!reshuffle) parts.emplace_back("fixed");
  return join(parts);
}

// A fixed order must be the same wherever the stage is used, or `take` and `skip` of it would
// overlap.
uint64_t order_key(const Node& node, const Context& context, std::optional<int64_t> seed,
                   bool reshuffle) {
  constexpr int64_t kOrdinal = -1;  // No op of a function has it.
  if (!reshuffle) return node.fixed_keys().for_op(seed, kOrdinal);
  return mix(node.keys().for_op(seed, kOrdinal), context.pass);
}

StagePtr with_own_draws(StagePtr stage) {
  // Each seed counts its own eager draws, so this one moves none of the user's.
  constexpr int64_t kCountingSeed = INT64_MIN;
  const DrawnOrder& order = *DrawnOrder::of(*stage);
  if (order.seed_ || order.redraws_) return stage;
  DrawKeys seeds = stage->randomness()->seeds();
  seeds.automatic = mix(seeds.automatic, next_eager_stream(kCountingSeed).position);
  stage->randomness()->restore(seeds, 0);
  return stage;
}

std::optional<std::string> note_cut(const StagePtr& cut) {
  constexpr size_t kCutsRemembered = 64;
  const double count = cut->is_inner() ? 0 : std::stod(cut->arguments());
  if (count <= 0) return std::nullopt;
  DrawnOrder::Cut added{cut, cut->kind() == "take", count, cut->input().cardinality()};
  const Stage* shuffle = find_reshuffle(cut->inputs()[0], added.takes_above, added.skips_above);
  if (!shuffle) return std::nullopt;

  const auto is_counterpart = [&](const DrawnOrder::Cut& earlier) {
    if (earlier.is_take == added.is_take) return false;
    const DrawnOrder::Cut& take = added.is_take ? added : earlier;
    const DrawnOrder::Cut& skip = added.is_take ? earlier : added;
    // One after the other, they are a range of one pass.
    const auto is_shared = [&](const auto& each) { return lists_stage(skip.skips_above, each); };
    if (lists_stage(skip.takes_above, take.stage) ||
        !std::ranges::all_of(take.skips_above, is_shared)) {
      return false;
    }
    // They must cut at about one place, which a peek does not. Batches may lie between.
    double ratio = take.count / skip.count;
    if (ratio == 1) return true;
    if (take.length > 0 && skip.length > 0) {
      ratio *= static_cast<double>(skip.length) / static_cast<double>(take.length);
    }
    return ratio > 0.5 && ratio < 2;
  };
  const DrawnOrder& order = *DrawnOrder::of(*shuffle);
  const std::lock_guard lock(order.mutex_);
  if (order.has_warned_) return std::nullopt;
  order.has_warned_ = std::ranges::any_of(order.cuts_, is_counterpart);
  if (!order.has_warned_) {
    if (order.cuts_.size() == kCutsRemembered) order.cuts_.pop_front();
    order.cuts_.push_back(std::move(added));
    return std::nullopt;
  }
  return text(
      "take and skip of this dataset overlap, since the {} above them draws a new order for every "
      "pass. If they are a training and a validation set, one leaks into the other: use split, "
      "whose parts never change",
      shuffle->kind());
}

}  // namespace feedline::stages
