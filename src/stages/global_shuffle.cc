#include "plan/node.h"
#include "stages/drawn_order.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// The kind of a stage that keeps `stage` from being indexable.
std::string_view first_unindexable(const Stage& stage) {
  if (stage.role() == Stage::Role::kBarrier) return stage.kind();
  for (const StagePtr& input : stage.inputs()) {
    if (!input->traits().indexable) return first_unindexable(*input);
  }
  return stage.kind();
}

class GlobalShuffleStage final : public Stage, public DrawnOrder {
 public:
  GlobalShuffleStage(StagePtr source, std::optional<int64_t> seed, bool reshuffle)
      : Stage("global_shuffle", Role::kOrder, {std::move(source)}), DrawnOrder(seed, reshuffle) {
    require_indexable(input());
    if (!is_finite(cardinality_)) invalid("its input is endless; put it before repeat");
    make_random(/*lacks_seed=*/!seed);
  }

  std::string arguments() const override { return order_arguments(); }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const Permutation permutation(cardinality_, key(node, context));
    std::vector<int64_t> sources;
    sources.reserve(positions.size());
    for (const int64_t position : positions) {
      sources.push_back(static_cast<int64_t>(permutation(position)));
    }
    node.input().gather(context, sources, out);
  }

  void write(PlanWriter& out) const override { write_order(out); }
};

const bool kGlobalShuffleStageRegistered = register_stage("global_shuffle", [](PlanReader& in) {
  const std::optional<int64_t> seed = in.optional();
  return global_shuffle(in.input(), seed, in.flag());
});

}  // namespace

void require_indexable(const Stage& stage) {
  if (stage.traits().indexable) return;
  const std::string_view kind = first_unindexable(stage);
  const bool nests_files = stage.traits().has_files && (kind == "interleave" || kind == "flat_map");
  invalid("it must be able to reach any element, which {} prevents; {}, or use shuffle", kind,
          nests_files ? "let its function only open the file" : "put it before that stage");
}

StagePtr global_shuffle(StagePtr input, std::optional<int64_t> seed, bool reshuffle) {
  return make_stage<GlobalShuffleStage>("global_shuffle", std::move(input), seed, reshuffle);
}

}  // namespace feedline::stages
