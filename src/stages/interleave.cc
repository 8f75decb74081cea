// interleave; flat_map, which is an interleave of one dataset at a time; and nested, which is a
// flat_map over one element.

#include <algorithm>
#include <list>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/closure.h"
#include "stages/records.h"
#include "stages/rows.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kFlatMap = "flat_map";
constexpr std::string_view kInterleave = "interleave";
constexpr std::string_view kNested = "nested";
constexpr int64_t kDefaultCycleLength = 16;

struct CycleSizes {
  size_t length;
  size_t block;
  size_t parallel;  // How many inner datasets to read ahead at once. It never changes the order.
};

// Input 0 gives each outer element's bindings, and input 1 is the inner dataset.
class InterleaveCursor final : public Cursor {
 public:
  InterleaveCursor(Node& node, const Context& context, const Scope& scope, const CycleSizes& sizes)
      : node_(node),
        context_(context),
        scope_(scope),
        sizes_(sizes),
        input_(open_forced(node, context)) {}

 private:
  struct Inner {
    std::shared_ptr<const OuterElement> outer;
    CursorPtr
        cursor;  // Null for an empty place in the cycle, and for an outer element that failed.
    RecipeQueue ahead;  // Pulled before its turn; or that failure.
    size_t ahead_bytes = 0;
    std::shared_ptr<const void> claim;  // On the budget, for those.
  };

  Flow advance(Recipes& out, size_t limit) override {
    const size_t full = out.size() + limit;
    Flow flow = Flow::kMore;
    // The bound keeps a pull short even when every inner dataset is empty.
    for (size_t steps = 0; flow != Flow::kWait && out.size() < full && steps < 2 * limit; ++steps) {
      if (input_ended_ && num_open_ == 0) return Flow::kEnd;
      if (turn_ == cycle_.size()) cycle_.emplace_back();
      flow = cycle_[turn_].cursor ? take_block(out, full - out.size()) : refill(out);
    }
    if (sizes_.parallel > 0) run_ahead();
    return flow;
  }

  // A dataset that ends just as its block does is only found to be over on its next turn.
  Flow take_block(Recipes& out, size_t limit) {
    Inner& inner = cycle_[turn_];
    const size_t before = out.size();
    limit = std::min(limit, sizes_.block - taken_);
    Flow flow = Flow::kMore;
    if (inner.ahead.empty()) {
      flow = inner.cursor->pull(out, limit);
    } else {
      inner.ahead.pop_into(out, limit);
      if (inner.ahead.empty()) {
        node_.runtime().count_loaded(std::exchange(inner.ahead_bytes, 0));
        inner.claim.reset();
      }
    }
    taken_ += out.size() - before;
    if (taken_ < sizes_.block) {
      if (flow != Flow::kEnd) return flow;
      inner = {};
      --num_open_;
    }
    next_turn();
    return Flow::kMore;
  }

  Flow refill(Recipes& out) {
    if (const Flow flow = upcoming_.empty() ? open_next() : Flow::kMore; upcoming_.empty()) {
      if (flow != Flow::kEnd) return flow;
      input_ended_ = true;
      next_turn();
      return Flow::kMore;
    }
    if (upcoming_.front().cursor) {
      cycle_[turn_] = std::move(upcoming_.front());
      ++num_open_;
    } else {
      out.push_back(upcoming_.front().ahead.pop());
    }
    upcoming_.pop_front();
    return Flow::kMore;
  }

  // Adds the next outer element's dataset to `upcoming_`, if that element is there.
  Flow open_next() {
    pulled_.clear();
    const Flow flow = input_->pull(pulled_, 1);
    if (pulled_.empty()) return flow;
    Inner& inner = upcoming_.emplace_back();
    const int64_t position = position_++;
    const Outcome& outcome = Held::of(pulled_[0]).outcome();
    if (outcome.error) {
      inner.ahead.tail().push_back(hold(outcome));
      return flow;
    }
    std::vector<int64_t> integers = integers_of(outcome.values);
    open_inner(inner, std::move(pulled_[0]), std::move(integers), position);
    return flow;
  }

  void open_inner(Inner& inner, Recipe bindings, std::vector<int64_t> integers, int64_t position) {
    const uint64_t pass = mix(context_.draw(position), 0);
    const size_t strands = std::max<size_t>(sizes_.parallel, 1);
    const size_t strand =
        ((context_.strand * strands) + (position % strands)) % Context::kMaxStrands;
    inner.outer = std::make_shared<OuterElement>(OuterElement{
        &scope_, std::move(bindings), std::move(integers), position, pass, context_.outer});
    inner.cursor = node_.input(1).open({pass, inner.outer, static_cast<int>(strand)});
  }

  // Pulling from a dataset is what starts its reads and its generator.
  void run_ahead() {
    constexpr size_t kElementsAhead = 64;
    constexpr int kPullsToStart = 4;
    for (size_t i = upcoming_.size(); i < sizes_.parallel; ++i) {
      if (open_next() != Flow::kMore) break;
    }
    Runtime& runtime = node_.runtime();
    const auto top_up = [&](Inner& inner) {
      if (!inner.cursor || !inner.ahead.empty() || !runtime.has_room_for(1)) return;
      Flow flow = Flow::kMore;
      for (int i = 0; i < kPullsToStart && flow == Flow::kMore && inner.ahead.empty(); ++i) {
        flow = runtime.pull_into_buffer(*inner.cursor, inner.ahead.tail(), kElementsAhead,
                                        inner.ahead_bytes);
      }
      if (inner.ahead_bytes > 0) inner.claim = runtime.claim(inner.ahead_bytes);
    };
    std::ranges::for_each(cycle_, top_up);
    std::ranges::for_each(upcoming_, top_up);
  }

  // The cycle only grows as far as the input reaches, so a huge cycle_length costs nothing.
  void next_turn() {
    taken_ = 0;
    if (++turn_ >= (input_ended_ ? cycle_.size() : sizes_.length)) turn_ = 0;
  }

  static void save_inners(const auto& inners, RecipeWriter& out) {
    out.count(inners.size());
    for (const Inner& inner : inners) {
      inner.ahead.save(out);
      out.flag(inner.cursor != nullptr);
      if (!inner.cursor) continue;
      Held::of(inner.outer->bindings).write(out);
      for (const int64_t value : inner.outer->integers) out.integer(value);
      out.count(inner.outer->position);
      inner.cursor->save(out);
    }
  }

  void restore_inners(auto& inners, RecipeReader& in) {
    inners.resize(in.length());
    for (Inner& inner : inners) {
      inner.ahead.restore(in, node_.input(1));
      if (!in.flag()) continue;
      Recipe bindings = held_recipe(in.held(node_.input(0)));
      std::vector<int64_t> integers(node_.stage().input().spec().size());
      for (int64_t& value : integers) value = in.integer();
      open_inner(inner, std::move(bindings), std::move(integers), in.index());
      inner.cursor->restore(in);
    }
  }

  void save_state(RecipeWriter& out) const override {
    out.count(position_);
    input_->save(out);
    save_inners(cycle_, out);
    save_inners(upcoming_, out);
    out.count(turn_);
    out.count(taken_);
  }

  void restore_state(RecipeReader& in) override {
    position_ = in.index(INT64_MAX / 2);
    input_->restore(in);
    restore_inners(cycle_, in);
    restore_inners(upcoming_, in);
    for (const Inner& inner : upcoming_) {
      if (!inner.cursor && inner.ahead.empty()) damaged("an outer element has no dataset or error");
    }
    for (const Inner& inner : cycle_) num_open_ += inner.cursor ? 1 : 0;
    turn_ = in.index(std::ssize(cycle_) + 1);
    taken_ = in.index(static_cast<int64_t>(sizes_.block));
  }

  Node& node_;
  Context context_;
  const Scope& scope_;
  CycleSizes sizes_;
  CursorPtr input_;
  Recipes pulled_;
  int64_t position_ = 0;
  bool input_ended_ = false;
  std::vector<Inner> cycle_;
  std::list<Inner> upcoming_;  // Opened, and waiting for a place in the cycle.
  size_t num_open_ = 0;
  size_t turn_ = 0;
  size_t taken_ = 0;  // In this turn.
};

struct Cycle {
  Count length = 1;
  Count block = INT64_MAX;
  std::optional<int64_t> parallel_calls{};
};

class InterleaveStage final : public Stage, public ReadsShards {
 public:
  InterleaveStage(std::string_view kind, StagePtr bindings, StagePtr inner, ScopePtr scope,
                  Cycle cycle)
      : Stage(kind, Role::kBarrier, {std::move(bindings), std::move(inner)}),
        scope_(std::move(scope)),
        cycle_(std::move(cycle)) {
    check_parallel_calls(cycle_.parallel_calls);
    if (cycle_.length.constant()) cycle_length(Context());
    if (cycle_.block.constant()) block_length(Context());
    // A closure has closed its scope itself, and its components may come from that very function.
    if (kind != kNested) close_scope(scope_.get());
    use_scope(cycle_.length.scope());
    use_scope(cycle_.block.scope());
    spec_ = input(1).spec();
    cardinality_ = kind == kNested ? input(1).cardinality() : kUnknownCardinality;
    traits_.indexable = false;
    traits_.owes_work = input(1).traits().owes_work;
    traits_.owes_user_code = input(1).traits().owes_user_code;
    traits_.owes_io = input(1).traits().owes_io;
    traits_.allow_ahead(cycle_.parallel_calls.value_or(0));
  }

  std::string arguments() const override {
    return kind() == kInterleave ? text("{}, {}", cycle_.length, cycle_.block) : "";
  }
  bool drops_elements() const override { return true; }
  const Scope* bound_scope() const override { return scope_.get(); }

  // Only if its function does nothing but open the file that its bindings name.
  std::optional<ShardList> shard_list() const override {
    const Stage* inner = &input(1);
    while (inner->role() == Role::kHint) inner = &inner->input();
    const std::optional<ShardList> file = shard_list_of(*inner);
    if (!file || file->order.block_length != INT64_MAX || file->shards->kind() != "outer_element" ||
        file->shards->spec() != input(0).spec() || is_inner()) {
      return std::nullopt;
    }
    const ShardOrder order{static_cast<int64_t>(cycle_length(Context())),
                           static_cast<int64_t>(block_length(Context()))};
    return ShardList{inputs()[0], file->format, order};
  }

  CursorPtr open(Node& node, const Context& context) const override {
    const size_t length = cycle_length(context);
    // Reading files ahead is always safe, whereas user code runs ahead only when it is asked to.
    const bool reads_ahead = input(1).traits().has_files && !traits_.has_user_code;
    const int64_t calls = cycle_.parallel_calls.value_or(reads_ahead ? kDefaultCycleLength : 0);
    const size_t most = std::min<size_t>(length, Context::kMaxStrands);
    const size_t parallel = calls == kAutotune ? most : std::min<size_t>(calls, most);
    return std::make_unique<InterleaveCursor>(node, context, *scope_,
                                              CycleSizes{length, block_length(context), parallel});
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

template <const std::string_view& kKind>
StagePtr load_interleave(PlanReader& in) {
  ScopePtr scope = in.scope();
  const Cycle cycle{Count::read(in), Count::read(in), in.optional()};
  return make_stage<InterleaveStage>(kKind, kKind, in.input(0), in.input(1), scope, cycle);
}

const bool kInterleaveStageRegistered = register_stage(kFlatMap, load_interleave<kFlatMap>) &&
                                        register_stage(kInterleave, load_interleave<kInterleave>) &&
                                        register_stage(kNested, load_interleave<kNested>);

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
  if (StagePtr windows = flat_map_of_rebatched(input, function)) return windows;
  return nest(kFlatMap, std::move(input), function, {});
}

StagePtr nested(StagePtr components, StagePtr closure, ScopePtr scope) {
  return make_stage<InterleaveStage>(kNested, kNested, std::move(components), std::move(closure),
                                     std::move(scope), Cycle());
}

StagePtr interleave(StagePtr input, const DatasetFunction& function, const Count& cycle_length,
                    const Count& block_length, std::optional<int64_t> parallel_calls) {
  return nest(kInterleave, std::move(input), function,
              {cycle_length, block_length, parallel_calls});
}

}  // namespace feedline::stages
