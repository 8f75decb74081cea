#include <algorithm>

#include "plan/held.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/count.h"
#include "stages/lengths.h"

namespace feedline::stages {
namespace {

// `found` elements are fewer than the node promised, or more.
Recipe wrong_length(const Node& node, int64_t found) {
  const int64_t expected = node.stage().cardinality();
  const bool too_many = is_finite(expected) && found > expected;
  std::string cause = text("its input was to have {} elements, but has {}",
                           is_finite(expected) ? std::to_string(expected) : "endless",
                           too_many ? "more" : text("only {}", found));
  return hold_error({Code::kFailedPrecondition, std::move(cause)}, node.label());
}

class CountingCursor final : public Cursor {
 public:
  CountingCursor(Node& node, const Context& context)
      : node_(node),
        input_(node.input().open(context)),
        expected_(position_bound(node.stage().cardinality())) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const size_t before = out.size();
    // At the end it asks for one more, to see that there is none.
    const Flow flow = input_->pull(out, std::clamp<uint64_t>(expected_ - count_, 1, limit));
    const size_t pulled = out.size() - before;
    if (pulled > 0 && count_ == expected_) {
      if (!out.back().has_failed()) out.back() = wrong_length(node_, count_ + 1);
      input_.reset();
      return Flow::kEnd;
    }
    count_ += static_cast<int64_t>(pulled);
    if (flow != Flow::kEnd || count_ == expected_) return flow;
    if (pulled > 0) return Flow::kMore;
    out.push_back(wrong_length(node_, count_));
    return Flow::kEnd;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(count_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    count_ = std::min(in.index(), expected_);
    input_->restore(in);
  }

  Node& node_;
  CursorPtr input_;
  int64_t expected_;
  int64_t count_ = 0;
};

class AssertCardinalityStage final : public Stage {
 public:
  AssertCardinalityStage(StagePtr source, int64_t expected)
      : Stage("assert_cardinality", Role::kOrder, {std::move(source)}) {
    cardinality_ = at_least(kInfiniteCardinality, expected, "the cardinality");
  }

  std::string arguments() const override { return std::to_string(cardinality_); }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<CountingCursor>(node, context);
  }

  // There is no position past the end to fail at, so an input that is too long fails at the last.
  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    if (input().cardinality() == cardinality_) {
      node.input().gather(context, positions, out);
      return;
    }
    const int64_t found = position_bound(input().cardinality());
    for (const int64_t& position : positions) {
      if (position < found && position != cardinality_ - 1) {
        node.input().gather(context, {&position, 1}, out);
      } else {
        out.push_back(wrong_length(node, found));
      }
    }
  }

  void write(PlanWriter& out) const override { out.integer(cardinality_); }
};

const bool kAssertCardinalityRegistered = register_stage("assert_cardinality", [](PlanReader& in) {
  return assert_cardinality(in.input(), in.integer());
});

}  // namespace

StagePtr assert_cardinality(StagePtr input, int64_t expected) {
  return make_stage<AssertCardinalityStage>("assert_cardinality", std::move(input), expected);
}

}  // namespace feedline::stages
