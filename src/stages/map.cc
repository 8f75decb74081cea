#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/mapping.h"
#include "stages/outer.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class DeferredMapCursor final : public Cursor {
 public:
  DeferredMapCursor(Mapper& mapper, const Context& context)
      : mapper_(mapper), context_(context), input_(mapper.node().input().open(context)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const size_t before = out.size();
    const Flow flow = input_->pull(out, limit);
    const auto pulled = std::span(out).subspan(before);
    mapper_.apply(pulled, context_, position_);
    position_ += std::ssize(pulled);
    return flow;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(position_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    position_ = in.index(INT64_MAX / 2);
    input_->restore(in);
  }

  Mapper& mapper_;
  Context context_;
  CursorPtr input_;
  int64_t position_ = 0;
};

// The function may keep state, so its results have no origin.
class OrderedMapCursor final : public BarrierCursor {
 public:
  OrderedMapCursor(Mapper& mapper, const Context& context)
      : BarrierCursor(mapper.node(), open_forced(mapper.node(), context),
                      {.spec = &mapper.node().stage().spec(),
                       .ordered = true,
                       .probe = mapper.probe(context)}) {}

 private:
  size_t emit(Chunk& chunk, Recipes& out) override {
    for (Outcome& outcome : chunk.outcomes) out.push_back(hold(std::move(outcome)));
    return chunk.bytes;
  }
};

class MapStage final : public Stage {
 public:
  MapStage(StagePtr source, GraphPtr function, std::optional<int64_t> parallel_calls)
      : Stage("map", role_of(*function, parallel_calls), {std::move(source)}),
        mapping_(std::move(function), parallel_calls.value_or(0)),
        parallel_calls_(parallel_calls) {
    check_parallel_calls(parallel_calls);
    const Graph& graph = *mapping_.function();
    require_takes(graph, spec_);
    spec_ = graph.spec_of(graph.outputs);
    make_random(*mapping_.function());
    traits_.has_user_code = traits_.has_user_code || mapping_.calls_user_code();
    if (role() == Role::kBarrier) {
      traits_.has_ordered_code = true;
      traits_.settle();
      traits_.lookahead = traits_.prefetch = 0;
      return;
    }
    traits_.owes_work = traits_.owes_work || !graph.nodes.empty();
    traits_.owes_user_code = traits_.owes_user_code || mapping_.calls_user_code();
    traits_.owes_io = traits_.owes_io || graph.has_op_with(Op::kIo);
    if (mapping_.calls_user_code() || traits_.owes_io) {
      traits_.parallel_calls = std::max(traits_.parallel_calls, parallel_calls.value_or(0));
    }
    traits_.allow_ahead(parallel_calls.value_or(0));
  }

  std::string arguments() const override { return role() == Role::kBarrier ? "in order" : ""; }
  uint64_t content_hash() const override { return mapping_.hash(); }
  std::string function_name() const override { return mapping_.function()->name; }
  std::vector<UserCodePtr> user_code() const override { return mapping_.function()->user_code(); }

  bool may_block(Node& node) const override {
    return mapping_.calls_user_code() || mapping_.function()->has_op_with(Op::kIo) ||
           an_input_may_block(node);
  }

  std::string notes(Rewriting rewriting) const override {
    if (mapping_.calls_user_code()) return "";
    std::vector<GraphPtr> chain = {mapping_.function()};
    for (const MapStage* map = rewriting != Rewriting::kOff ? fused_before() : nullptr; map;
         map = map->fused_before()) {
      chain.insert(chain.begin(), map->mapping_.function());
    }
    if (chain.size() == 1) return "native: " + list_ops(chain, rewriting);
    return text("native, {} maps fused: {}", chain.size(), list_ops(chain, rewriting));
  }

  CursorPtr open(Node& node, const Context& context) const override {
    auto& mapper = node.state<Mapper>(mapping_);
    if (role() == Role::kBarrier) return std::make_unique<OrderedMapCursor>(mapper, context);
    return std::make_unique<DeferredMapCursor>(mapper, context);
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    node.input().gather(context, positions, out);
    node.state<Mapper>(mapping_).apply(std::span(out).last(positions.size()), context, positions);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return node.state<Mapper>(mapping_).read(in);
  }

  void write(PlanWriter& out) const override {
    out.function(*mapping_.function());
    out.optional(parallel_calls_);
  }

 private:
  static Role role_of(const Graph& function, std::optional<int64_t> parallel_calls) {
    return function.has_op_with(Op::kUserCode) && !parallel_calls ? Role::kBarrier
                                                                  : Role::kDeferred;
  }

  // The map that Mapper will fuse this one with, if the plan shows one.
  const MapStage* fused_before() const {
    const Stage* stage = &input();
    bool reordered = false;
    while (stage->inputs().size() == 1 &&
           (stage->role() == Role::kOrder || stage->role() == Role::kHint)) {
      reordered = reordered || stage->role() == Role::kOrder;
      stage = &stage->input();
    }
    const auto* map = dynamic_cast<const MapStage*>(stage);
    if (!map || map->mapping_.calls_user_code()) return nullptr;
    return reordered && mapping_.draws() && map->mapping_.draws() ? nullptr : map;
  }

  Mapping mapping_;
  std::optional<int64_t> parallel_calls_;
};

const bool kMapStageRegistered = register_stage("map", [](PlanReader& in) {
  const TracedFunction function{in.function(), {}};
  return map(in.input(), function, in.optional());
});

}  // namespace

StagePtr map(StagePtr input, const TracedFunction& function,
             std::optional<int64_t> parallel_calls) {
  return make_stage<MapStage>("map", with_captures(std::move(input), function.captures),
                              function.graph, parallel_calls);
}

}  // namespace feedline::stages
