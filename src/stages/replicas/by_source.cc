#include "stages/replicas/by_source.h"

#include <algorithm>

#include "stages/batching.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// The lists below name what is safe. At any other stage, its output is divided instead, which
// every replica must then work out.

// Over disjoint parts of each input, these give disjoint parts of their elements.
bool passes_shares_on(const Stage& stage) {
  return stage.role() == Stage::Role::kHint ||
         is_one_of(stage, {"map", "filter", "ignore_errors", "shuffle", "global_shuffle", "repeat",
                           "cache", "concatenate", "rejection_resample", "tokenize", "pack"}) ||
         (stage.kind() == "sample_from_datasets" && stage.role() == Stage::Role::kOrder);
}

// So do these for their first input, each element of which gives many.
bool expands_first_input(const Stage& stage) {
  const bool reads_files = stage.role() == Stage::Role::kSource && stage.traits().has_files;
  return (reads_files && !stage.inputs().empty()) ||
         is_one_of(stage, {"flat_map", "interleave", "unbatch"});
}

class SourceDivider {
 public:
  explicit SourceDivider(const Replica& replica) : replica_(replica) {}

  StagePtr divide_batches(const StagePtr& stage) {
    if (const auto* maker = dynamic_cast<const MakesBatches*>(stage.get())) {
      std::vector<int64_t> sizes = maker->batch_sizes();
      for (int64_t& size : sizes) size = divide_rounding_up(size, replica_.count);
      return with_own_seeds(*stage, maker->resized(divide(stage->inputs()[0]).plan, sizes));
    }
    // Over endless batches, these count steps and choose no examples.
    const bool counts_steps = is_one_of(*stage, {"take", "skip"}) && is_endless(stage->input());
    if (!passes_shares_on(*stage) && !counts_steps) {
      invalid(
          "by source, {} cannot come between the batching and distribute; move it before the "
          "batching, or distribute by batch",
          stage->kind());
    }
    std::vector<StagePtr> inputs;
    for (const StagePtr& input : stage->inputs()) inputs.push_back(divide_batches(input));
    return with_own_seeds(*stage, with_inputs(*stage, std::move(inputs)));
  }

 private:
  struct Divided {
    StagePtr plan;
    bool is_too_coarse;  // Whether it divides fewer things than there are replicas.
    bool has_empty_shares = is_too_coarse;
  };

  Divided divide(const StagePtr& stage) {
    if (is_one_of(*stage, {"shards", "assert_cardinality"})) {  // Their length is the whole's.
      const Divided inner = divide(stage->inputs()[0]);
      return inner.plan->kind() == kShareKind ? divide_output(stage) : inner;
    }
    std::vector<StagePtr> inputs = stage->inputs();
    Divided all{nullptr, false};
    if (expands_first_input(*stage)) {
      const Divided first = divide(inputs[0]);
      if (first.is_too_coarse) return divide_output(stage);
      inputs[0] = first.plan;
    } else if (passes_shares_on(*stage)) {
      for (StagePtr& input : inputs) {
        const Divided each = divide(input);
        input = each.plan;
        all.is_too_coarse = all.is_too_coarse || each.is_too_coarse;
        all.has_empty_shares = all.has_empty_shares || each.has_empty_shares;
      }
    } else {
      return divide_output(stage);
    }
    if (all.has_empty_shares && stage->kind() == "repeat") {  // Its passes can go round instead.
      all = divide_output(stage);
      all.is_too_coarse = true;
      return all;
    }
    all.plan = with_own_seeds(*stage, with_inputs(*stage, std::move(inputs)));
    return all;
  }

  Divided divide_output(const StagePtr& stage) const {
    const int64_t length = stage->cardinality();
    return {share_of(stage, replica_), is_finite(length) && length < replica_.count};
  }

  // With the same seeds, the replicas would all make the same draws, each for its own examples.
  StagePtr with_own_seeds(const Stage& original, StagePtr copy) const {
    if (const Randomness* randomness = original.randomness()) {
      DrawKeys seeds = randomness->seeds();
      if (replica_.rank > 0) {
        seeds = {mix(seeds.automatic, replica_.rank), mix(seeds.named, replica_.rank)};
      }
      copy->randomness()->restore(seeds, 0);
    }
    return copy;
  }

  Replica replica_;
};

}  // namespace

StagePtr divide_by_source(const StagePtr& batches, const Replica& replica) {
  return SourceDivider(replica).divide_batches(batches);
}

bool is_endless(const Stage& stage) {
  if (stage.cardinality() != kUnknownCardinality) return !is_finite(stage.cardinality());
  const auto input_is_endless = [](const StagePtr& input) { return is_endless(*input); };
  if (stage.kind() == "concatenate") return std::ranges::any_of(stage.inputs(), input_is_endless);
  if (expands_first_input(stage)) return is_endless(stage.input());
  const bool ends_with_an_input = passes_shares_on(stage) ||
                                  dynamic_cast<const MakesBatches*>(&stage) ||
                                  is_one_of(stage, {kShareKind, "shard", "skip", "zip", "scan"});
  return ends_with_an_input && std::ranges::all_of(stage.inputs(), input_is_endless);
}

}  // namespace feedline::stages
