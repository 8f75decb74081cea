#include "stages/replicas/distribute.h"

#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/replicas/batches.h"
#include "stages/replicas/by_source.h"
#include "stages/replicas/own_rows.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kDistributeKind = "distribute";
constexpr int64_t kMostReplicas = int64_t{1} << 20;

class DistributeForm final : public PartsForm {
 public:
  DistributeForm(Node& node, const RowChoice& choice) : PartsForm(node), choice_(choice) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return own_rows_evaluator(*this, workspace, choice_, has_warned_);
  }
  std::string origin(const Recipe& recipe) const override {
    const Recipe& batch = Parts::of(recipe)[0];
    return batch.form->origin(batch);
  }
  bool wraps() const override { return true; }

 private:
  const RowChoice& choice_;
  mutable std::atomic<bool> has_warned_{false};
};

class DistributeCursor final : public Cursor {
 public:
  // With `full_sizes`, batches of other sizes are dropped. It is an error to end before `promised`.
  DistributeCursor(const DistributeForm& form, CursorPtr input, std::span<const int64_t> full_sizes,
                   int64_t promised)
      : form_(form), input_(std::move(input)), full_sizes_(full_sizes), promised_(promised) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    pulled_.clear();
    const Flow flow = input_->pull(pulled_, limit);
    for (Recipe& batch : pulled_) {
      if (is_dropped(batch)) continue;
      out.push_back(form_.make({std::move(batch)}));
      ++steps_;
    }
    if (flow != Flow::kEnd || steps_ >= promised_) return flow;
    if (!pulled_.empty()) return Flow::kMore;
    std::string cause = text(
        "this replica's share of the data gave only {} batches, and the others may go on; with "
        "so little data, distribute by batch",
        steps_);
    out.push_back(hold_error({Code::kFailedPrecondition, std::move(cause)}, form_.node().label()));
    return Flow::kEnd;
  }

  bool is_dropped(const Recipe& batch) const {
    if (full_sizes_.empty()) return false;
    const std::optional<int64_t> rows = rows_shown_by(batch);
    return rows && !std::ranges::binary_search(full_sizes_, *rows) && !batch.has_failed();
  }

  void save_state(RecipeWriter& out) const override {
    out.count(steps_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    steps_ = in.index(INT64_MAX / 2);
    input_->restore(in);
  }

  const DistributeForm& form_;
  CursorPtr input_;
  std::span<const int64_t> full_sizes_;
  int64_t promised_;
  int64_t steps_ = 0;
  Recipes pulled_;
};

Batches require_batches(const Stage& input) {
  if (input.sharing()) invalid("this dataset is distributed already");
  if (input.is_inner()) invalid("it cannot be used inside a function");
  std::optional<Batches> batches = batches_of(input);
  if (!batches) {
    invalid(
        "it divides batches, so call batch first; if a source gives batches itself, rebatch "
        "tells their size");
  }
  for (size_t i = 0; i < input.spec().size(); ++i) {
    if (input.spec()[i].shape.rank() == 0) invalid("component {} is a scalar, not a batch", i);
  }
  return *std::move(batches);
}

int64_t count_steps(const Stage& input, bool pads) {
  return pads ? input.cardinality() : require_batches(input).full;
}

// The last barrier whose input takes work.
const Stage* find_dear_barrier(const Stage& stage) {
  if (stage.role() == Stage::Role::kBarrier && stage.input().traits().owes_work) return &stage;
  for (const StagePtr& input : stage.inputs()) {
    if (const Stage* found = find_dear_barrier(*input)) return found;
  }
  return nullptr;
}

class DistributeStage final : public Stage {
 public:
  // By source, the input is this replica's own. `steps` is what all the replicas take.
  DistributeStage(StagePtr source, const Sharing& sharing, bool pads, bool masks_errors,
                  int64_t steps)
      : Stage(kDistributeKind, Role::kDeferred, {std::move(source)}),
        own_(sharing),
        batches_(require_batches(input())),
        choice_{.replica = sharing.by_source ? Replica() : sharing.replica,
                .least_rows = batches_.sizes.size() == 1 ? batches_.sizes[0] : 0,
                .pads = pads,
                .masks_errors = masks_errors} {
    sharing_ = sharing;
    cardinality_ = steps;
    // The number of rows stays out of the spec, so that a state suits any number of replicas.
    for (TensorSpec& component : spec_) {
      if (component.shape.has_rank()) component.shape[0] = Shape::kUnknown;
    }
    if (pads) spec_.push_back({DType::kBool, Shape::unknown(1)});
    if (must_see_values()) traits_.settle();
    traits_.indexable = false;
    traits_.owes_work = true;
    make_random(/*lacks_seed=*/false);
  }

  std::string arguments() const override {
    return text("{}{}{}", choice_.pads ? "pad" : "drop", own_.by_source ? ", by source" : "",
                choice_.masks_errors ? ", mask_errors" : "");
  }
  bool counts_epochs() const override { return true; }
  bool drops_elements() const override { return drops_short(); }
  bool observes_failures() const override { return choice_.masks_errors; }

  std::string notes(Rewriting /*rewriting*/) const override {
    const auto [count, rank] = own_.replica;
    const std::string who = text("replica {} of {}", rank, count);
    if (own_.by_source) {
      const bool votes = own_.ending != Sharing::Ending::kTogether;
      return text("{} reads its own share{}", who, votes ? "; the replicas vote on the end" : "");
    }
    const Stage* barrier = find_dear_barrier(input());
    const Stage* mixer = batches_.mixer;
    return text(
        "{} computes {}{}", who,
        mixer ? text("the whole batch, since {} may mix its rows", mixer->kind())
              : "only its own rows",
        barrier ? text("; the work above {} is repeated on each replica", barrier->kind()) : "");
  }

  CursorPtr open(Node& node, const Context& context) const override {
    int64_t promised = 0;
    if (own_.by_source && own_.replica.count > 1 && own_.ending == Sharing::Ending::kTogether) {
      promised = position_bound(cardinality_);
    }
    return std::make_unique<DistributeCursor>(
        node.state<DistributeForm>(choice_),
        must_see_values() ? open_forced(node, context) : node.input().open(context),
        drops_short() ? batches_.sizes : std::span<const int64_t>(), promised);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    Recipes parts = in.recipes(node.input());
    if (parts.size() != 1) damaged("a replica's step has no batch");
    return node.state<DistributeForm>(choice_).make(std::move(parts));
  }

  void write(PlanWriter& out) const override {
    out.count(own_.replica.count);
    out.count(own_.replica.rank);
    out.flag(own_.by_source);
    out.count(static_cast<uint64_t>(own_.ending));
    out.flag(choice_.pads);
    out.flag(choice_.masks_errors);
    out.integer(cardinality_);
  }

 private:
  bool drops_short() const { return !choice_.pads && batches_.may_be_short; }
  bool must_see_values() const { return drops_short() && batches_.hider; }

  Sharing own_;
  Batches batches_;
  RowChoice choice_;
};

const bool kDistributeStageRegistered = register_stage(kDistributeKind, [](PlanReader& in) {
  Sharing sharing;
  sharing.replica.count = at_least(1, in.index(kMostReplicas + 1), "num_replicas");
  sharing.replica.rank = in.index(sharing.replica.count);
  sharing.by_source = in.flag();
  sharing.ending =
      static_cast<Sharing::Ending>(in.index(static_cast<int>(Sharing::Ending::kCount)));
  const bool pads = in.flag();
  const bool masks_errors = in.flag();
  return make_stage<DistributeStage>(kDistributeKind, in.input(), sharing, pads, masks_errors,
                                     std::max(in.integer(), kUnknownCardinality));
});

void check_distribution(const Stage& input, const Replica& replica, bool pads, bool masks_errors) {
  if (replica.count < 1 || replica.count > kMostReplicas) {
    invalid("num_replicas must be from 1 to {}, got {}", kMostReplicas, replica.count);
  }
  if (replica.rank < 0 || replica.rank >= replica.count) {
    invalid("rank must be in [0, {}), got {}", replica.count, replica.rank);
  }
  const Batches batches = require_batches(input);
  if (masks_errors && !pads) invalid("mask_errors needs a mask, so the remainder must be padded");
  if (masks_errors && batches.scrambler) {
    invalid(
        "mask_errors cannot tell which row failed after {}; move that before the batching, or "
        "use ignore_errors",
        batches.scrambler->kind());
  }
  if (pads) return;
  for (const int64_t size : batches.sizes) {
    if (size % replica.count != 0) {
      invalid(
          "a batch of {} does not divide among {} replicas; choose another size, or pad the "
          "remainder",
          size, replica.count);
    }
  }
  if (batches.full == 0 && input.cardinality() == kInfiniteCardinality) {
    invalid("every batch is short, so all would be dropped; repeat before batching");
  }
}

}  // namespace

StagePtr distribute(StagePtr input, const Replica& replica, const Distribution& distribution) {
  return in_context(kDistributeKind, [&] {
    const bool pads = distribution.remainder == Distribution::Remainder::kPad;
    check_distribution(*input, replica, pads, distribution.mask_errors);
    Sharing sharing{replica, distribution.by == Distribution::By::kSource};
    int64_t steps = count_steps(*input, pads);
    if (sharing.by_source) {
      // The first replica has the most, and the last the fewest.
      const auto steps_of = [&](int64_t rank) {
        const StagePtr own = divide_by_source(input, {replica.count, rank});
        return is_endless(*own) ? kInfiniteCardinality : count_steps(*own, pads);
      };
      const int64_t most = steps_of(0);
      const int64_t fewest = steps_of(replica.count - 1);
      const bool are_known = most != kUnknownCardinality && fewest != kUnknownCardinality;
      if (replica.count > 1 && (!are_known || most != fewest)) {
        sharing.ending = pads ? Sharing::Ending::kWithLast : Sharing::Ending::kWithFirst;
      }
      steps = pads ? most : fewest;
      if (!are_known) steps = kUnknownCardinality;
      input = divide_by_source(input, replica);
    }
    return std::make_shared<DistributeStage>(std::move(input), sharing, pads,
                                             distribution.mask_errors, steps);
  });
}

}  // namespace feedline::stages
