#include "stages/bisect.h"

#include <algorithm>
#include <bit>

#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/count.h"

namespace feedline::stages {
namespace {

// The positions of one side. Each block of 64 gives the side its due, with the rounding carried
// over, and draws which those are. So any member is found in constant time and memory.
class SideMembers {
 public:
  SideMembers(const Bisection& rule, bool first_side)
      : rule_(rule),
        first_side_(first_side),
        share_(first_side ? rule.share : rule.total - rule.share),
        offset_(static_cast<int64_t>(below(rule.total, mix(rule.key, UINT64_MAX)))) {
    if (!first_side) offset_ = rule.total - 1 - offset_;
  }

  bool is_empty() const { return share_ == 0; }

  bool has(int64_t position) {
    return ((mask_of(position / kBlock) >> (position % kBlock)) & 1) != 0;
  }

  int64_t count_below(int64_t position) {
    const int64_t within = position % kBlock;
    const uint64_t earlier = mask_of(position / kBlock) & low_bits(within);
    return due_at(position - within) + std::popcount(earlier);
  }

  // The position of the member that has `index` before it.
  int64_t position_of(int64_t index) {
    const __int128_t due_by = ((__int128_t{index} + 1) * rule_.total - offset_ - 1) / share_;
    if (due_by >= INT64_MAX - kBlock) invalid("split: element {} is too far out", index);
    const auto block = static_cast<int64_t>(due_by / kBlock);
    uint64_t mask = mask_of(block);
    for (int64_t earlier = index - due_before_; earlier > 0; --earlier) mask &= mask - 1;
    return (block * kBlock) + std::countr_zero(mask);
  }

 private:
  static constexpr int64_t kBlock = 64;

  static uint64_t low_bits(int64_t count) {
    return count == kBlock ? UINT64_MAX : (uint64_t{1} << count) - 1;
  }

  int64_t due_at(__int128_t position) const {
    return static_cast<int64_t>((position * share_ + offset_) / rule_.total);
  }

  uint64_t mask_of(int64_t block) {
    if (block == block_) return mask_;
    block_ = block;
    const __int128_t start = __int128_t{block} * kBlock;
    due_before_ = due_at(start);
    // The input's last elements are a block of their own.
    const bool is_last = rule_.is_length && block == rule_.total / kBlock;
    const int64_t size = is_last ? rule_.total % kBlock : kBlock;
    mask_ = draw(start, size);
    if (size < kBlock) mask_ |= draw(start + size, kBlock - size) << size;
    return mask_;
  }

  // This side's members among `size` positions. Both sides draw the same set, the smaller of the
  // two, by Floyd's algorithm.
  uint64_t draw(__int128_t start, int64_t size) const {
    const int64_t own = due_at(start + size) - due_at(start);
    const bool draws_own = 2 * own < size || (2 * own == size && first_side_);
    const uint64_t key = mix(rule_.key, static_cast<uint64_t>(start));
    uint64_t drawn = 0;
    for (int64_t last = draws_own ? size - own : own; last < size; ++last) {
      const uint64_t bit = uint64_t{1} << below(last + 1, mix(key, last));
      drawn |= (drawn & bit) != 0 ? uint64_t{1} << last : bit;
    }
    return draws_own ? drawn : low_bits(size) & ~drawn;
  }

  Bisection rule_;
  bool first_side_;
  int64_t share_;
  int64_t offset_;  // Decides where the rounding falls.
  int64_t block_ = -1;
  uint64_t mask_ = 0;
  int64_t due_before_ = 0;
};

class BisectCursor final : public Cursor {
 public:
  BisectCursor(Node& node, const Context& context, const SideMembers& members)
      : node_(node), input_(node.input().open(context)), members_(members) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (members_.is_empty()) return Flow::kEnd;
    const Flow flow = kept_.empty() ? select(static_cast<int64_t>(limit)) : Flow::kMore;
    kept_.pop_into(out, limit);
    return kept_.empty() ? flow : Flow::kMore;
  }

  Flow select(int64_t wanted) {
    const int64_t last = members_.position_of(members_.count_below(position_) + wanted - 1);
    pulled_.clear();
    const Flow flow = input_->pull(pulled_, last + 1 - position_);
    Recipes& kept = kept_.tail();
    for (Recipe& recipe : pulled_) {
      if (members_.has(position_++) || recipe.has_failed()) kept.push_back(std::move(recipe));
    }
    return flow;
  }

  void save_state(RecipeWriter& out) const override {
    kept_.save(out);
    out.count(position_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    kept_.restore(in, node_);
    position_ = in.index(INT64_MAX / 2);
    input_->restore(in);
  }

  const Node& node_;
  CursorPtr input_;
  SideMembers members_;
  int64_t position_ = 0;
  Recipes pulled_;
  RecipeQueue kept_;  // Errors can make it more than was asked for.
};

class BisectStage final : public Stage {
 public:
  BisectStage(StagePtr source, const Bisection& rule, bool first_side)
      : Stage("split", Role::kOrder, {std::move(source)}), rule_(rule), first_side_(first_side) {
    if (rule.total < 1 || rule.share > rule.total) damaged("a split does not add up");
    if (members().is_empty()) cardinality_ = 0;
    if (is_finite(cardinality_)) cardinality_ = members().count_below(cardinality_);
  }

  std::string arguments() const override {
    const int64_t own = first_side_ ? rule_.share : rule_.total - rule_.share;
    if (rule_.is_length) return text("{} of {}", own, rule_.total);
    return text("{:.4g}", static_cast<double>(own) / static_cast<double>(rule_.total));
  }
  uint64_t content_hash() const override {
    return mix(mix(mix(rule_.key, rule_.share), rule_.total), first_side_ ? 1 : 0);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    if (traits_.indexable) return Stage::open(node, context);
    return std::make_unique<BisectCursor>(node, context, members());
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    SideMembers own = members();
    std::vector<int64_t> sources;
    sources.reserve(positions.size());
    for (const int64_t position : positions) sources.push_back(own.position_of(position));
    node.input().gather(context, sources, out);
  }

  void write(PlanWriter& out) const override {
    out.count(rule_.share);
    out.count(rule_.total);
    out.flag(rule_.is_length);
    out.word(rule_.key);
    out.flag(first_side_);
  }

 private:
  SideMembers members() const { return {rule_, first_side_}; }

  Bisection rule_;
  bool first_side_;
};

const bool kBisectStageRegistered = register_stage("split", [](PlanReader& in) {
  const Bisection rule{in.index(), in.index(), in.flag(), in.word()};
  return bisect(in.input(), rule, in.flag());
});

}  // namespace

StagePtr bisect(StagePtr input, const Bisection& rule, bool first_side) {
  return make_stage<BisectStage>("split", std::move(input), rule, first_side);
}

}  // namespace feedline::stages
