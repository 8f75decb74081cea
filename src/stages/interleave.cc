// interleave, and flat_map, which is an interleave of one dataset at a time.

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

constexpr int64_t kDefaultCycleLength = 16;

// Input 0 gives each outer element's bindings, and input 1 is the inner dataset.
class InterleaveCursor final : public Cursor {
 public:
  InterleaveCursor(Node& node, const Context& context, const Scope& scope, size_t cycle_length,
                   size_t block_length)
      : node_(node),
        context_(context),
        scope_(scope),
        cycle_length_(cycle_length),
        block_length_(block_length),
        input_(open_forced(node, context)) {}

 private:
  struct Inner {
    std::shared_ptr<const OuterElement> outer;
    CursorPtr cursor;  // Null for an empty place in the cycle.
  };

  Flow advance(Recipes& out, size_t limit) override {
    const size_t full = out.size() + limit;
    // The bound keeps a pull short even when every inner dataset is empty.
    for (size_t steps = 0; out.size() < full && steps < 2 * limit; ++steps) {
      if (input_ended_ && num_open_ == 0) return Flow::kEnd;
      if (turn_ == cycle_.size()) cycle_.emplace_back();
      const Flow flow = cycle_[turn_].cursor ? take_block(out, full - out.size()) : refill(out);
      if (flow == Flow::kWait) return flow;
    }
    return Flow::kMore;
  }

  // A dataset that ends just as its block does is only found to be over on its next turn.
  Flow take_block(Recipes& out, size_t limit) {
    const size_t before = out.size();
    const Flow flow = cycle_[turn_].cursor->pull(out, std::min(limit, block_length_ - taken_));
    taken_ += out.size() - before;
    if (taken_ < block_length_) {
      if (flow != Flow::kEnd) return flow;
      cycle_[turn_] = {};
      --num_open_;
    }
    next_turn();
    return Flow::kMore;
  }

  Flow refill(Recipes& out) {
    pulled_.clear();
    const Flow flow = input_->pull(pulled_, 1);
    if (pulled_.empty()) {
      if (flow != Flow::kEnd) return flow;
      input_ended_ = true;
      next_turn();
      return Flow::kMore;
    }
    const uint64_t pass = mix(context_.draw(position_++), 0);
    const Outcome& outcome = Held::of(pulled_[0]).outcome();
    if (outcome.error) {
      out.push_back(hold(outcome));
      return Flow::kMore;
    }
    std::vector<int64_t> integers;
    for (const Tensor& value : outcome.values) {
      integers.push_back(is_integer(value.dtype()) && value.size() == 1 ? integer_at(value) : 0);
    }
    open_inner(cycle_[turn_], std::move(pulled_[0]), std::move(integers), pass);
    return Flow::kMore;
  }

  void open_inner(Inner& place, Recipe bindings, std::vector<int64_t> integers, uint64_t pass) {
    place.outer = std::make_shared<OuterElement>(
        OuterElement{&scope_, std::move(bindings), std::move(integers), pass, context_.outer});
    place.cursor = node_.input(1).open({pass, place.outer});
    ++num_open_;
  }

  // The cycle only grows as far as the input reaches, so a huge cycle_length costs nothing.
  void next_turn() {
    taken_ = 0;
    if (++turn_ >= (input_ended_ ? cycle_.size() : cycle_length_)) turn_ = 0;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(position_);
    input_->save(out);
    out.count(cycle_.size());
    for (const Inner& place : cycle_) {
      out.flag(place.cursor != nullptr);
      if (!place.cursor) continue;
      Held::of(place.outer->bindings).write(out);
      for (const int64_t value : place.outer->integers) out.integer(value);
      out.word(place.outer->pass);
      place.cursor->save(out);
    }
    out.count(turn_);
    out.count(taken_);
  }

  void restore_state(RecipeReader& in) override {
    position_ = in.index();
    input_->restore(in);
    cycle_.resize(in.length());
    for (Inner& place : cycle_) {
      if (!in.flag()) continue;
      Recipe bindings = held_recipe(Held::read(in));
      std::vector<int64_t> integers(node_.stage().input().spec().size());
      for (int64_t& value : integers) value = in.integer();
      open_inner(place, std::move(bindings), std::move(integers), in.word());
      place.cursor->restore(in);
    }
    turn_ = in.index(std::ssize(cycle_) + 1);
    taken_ = in.index(static_cast<int64_t>(block_length_));
  }

  Node& node_;
  Context context_;
  const Scope& scope_;
  size_t cycle_length_;
  size_t block_length_;
  CursorPtr input_;
  Recipes pulled_;
  int64_t position_ = 0;
  bool input_ended_ = false;
  std::vector<Inner> cycle_;
  size_t num_open_ = 0;
  size_t turn_ = 0;
  size_t taken_ = 0;  // In this turn.
};

struct Cycle {
  Count length = 1;
  Count block = INT64_MAX;
  std::optional<int64_t> parallel_calls{};
};

class InterleaveStage final : public Stage {
 public:
  InterleaveStage(std::string_view kind, StagePtr bindings, StagePtr inner, ScopePtr scope,
                  Cycle cycle)
      : Stage(kind, Role::kBarrier, {std::move(bindings), std::move(inner)}),
        scope_(std::move(scope)),
        cycle_(std::move(cycle)) {
    check_parallel_calls(cycle_.parallel_calls);
    if (cycle_.length.constant()) cycle_length(Context());
    if (cycle_.block.constant()) block_length(Context());
    close_scope(scope_.get());
    use_scope(cycle_.length.scope());
    use_scope(cycle_.block.scope());
    spec_ = input(1).spec();
    cardinality_ = kUnknownCardinality;
    traits_.indexable = false;
    traits_.owes_work = input(1).traits().owes_work;
    traits_.owes_user_code = input(1).traits().owes_user_code;
    traits_.allow_ahead(cycle_.parallel_calls.value_or(0));
  }

  std::string arguments() const override {
    return kind() == "flat_map" ? "" : text("{}, {}", cycle_.length, cycle_.block);
  }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<InterleaveCursor>(node, context, *scope_, cycle_length(context),
                                              block_length(context));
  }

  void write(PlanWriter& out) const override {
    out.scope(scope_);
    cycle_.length.write(out);
    cycle_.block.write(out);
    out.optional(cycle_.parallel_calls);
  }

 private:
  size_t cycle_length(const Context& context) const {
    const int64_t length = cycle_.length.get(context);
    return length == kAutotune ? kDefaultCycleLength : at_least(1, length, "cycle_length");
  }
  size_t block_length(const Context& context) const {
    return at_least(1, cycle_.block.get(context), "block_length");
  }

  ScopePtr scope_;
  Cycle cycle_;
};

constexpr std::string_view kFlatMap = "flat_map";
constexpr std::string_view kInterleave = "interleave";

template <const std::string_view& kKind>
StagePtr load_interleave(PlanReader& in) {
  ScopePtr scope = in.scope();
  const Cycle cycle{Count::read(in), Count::read(in), in.optional()};
  return make_stage<InterleaveStage>(kKind, kKind, in.input(0), in.input(1), scope, cycle);
}

const bool kInterleaveStageRegistered = register_stage(kFlatMap, load_interleave<kFlatMap>) &&
                                        register_stage(kInterleave, load_interleave<kInterleave>);

StagePtr nest(std::string_view kind, StagePtr input, const DatasetFunction& function,
              const Cycle& cycle) {
  return make_stage<InterleaveStage>(kind, kind, map(std::move(input), function.bindings, {}),
                                     function.inner, function.scope, cycle);
}

}  // namespace

DatasetFunction DatasetFunction::finish(Trace& trace, StagePtr inner) {
  return {trace.finish(trace.bound_values()), trace.scope(), std::move(inner)};
}

StagePtr flat_map(StagePtr input, const DatasetFunction& function) {
  return nest(kFlatMap, std::move(input), function, {});
}

StagePtr interleave(StagePtr input, const DatasetFunction& function, const Count& cycle_length,
                    const Count& block_length, std::optional<int64_t> parallel_calls) {
  return nest(kInterleave, std::move(input), function,
              {cycle_length, block_length, parallel_calls});
}

}  // namespace feedline::stages
