#include "stages/replicas/batches.h"

#include <algorithm>

#include "stages/batching.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

void merge_sizes(std::vector<int64_t>& sizes, std::span<const int64_t> more) {
  sizes.insert(sizes.end(), more.begin(), more.end());
  std::ranges::sort(sizes);
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
}

std::optional<Batches> batches_made_by(const Stage& stage, const MakesBatches& maker) {
  Batches batches{.sizes = {},
                  .mixer = maker.keeps_rows_apart() ? nullptr : &stage,
                  .hider = stage.kind() == "rebatch" ? &stage : nullptr,
                  .scrambler = stage.role() == Stage::Role::kBarrier ? &stage : nullptr};
  merge_sizes(batches.sizes, maker.batch_sizes());
  if (batches.sizes.empty()) return std::nullopt;
  if (stage.role() != Stage::Role::kDeferred) return batches;
  const int64_t rows = stage.input().cardinality();
  batches.full = is_finite(rows) ? rows / batches.sizes[0] : rows;
  batches.may_be_short = rows == kUnknownCardinality || batches.full != stage.cardinality();
  return batches;
}

// The inputs whose elements may become the stage's own.
std::span<const StagePtr> inputs_passed_on(const Stage& stage) {
  const std::span inputs(stage.inputs());
  if (stage.role() == Stage::Role::kSource || is_one_of(stage, {"unbatch", "pack"})) return {};
  return stage.role() == Stage::Role::kBarrier && inputs.size() > 1 ? inputs.subspan(1) : inputs;
}

// Those of flat_map's inner dataset, or of a mix, stay as they were made.
bool keeps_recipes(const Stage& stage) {
  return stage.role() == Stage::Role::kOrder || stage.role() == Stage::Role::kHint ||
         stage.inputs().size() > 1;
}

int64_t count_full(const Stage& stage, int64_t of_input) {
  if (stage.inputs().size() > 1 || of_input == kUnknownCardinality) return kUnknownCardinality;
  const int64_t length = stage.input().cardinality();
  if (stage.kind() == "repeat" && length > 0) {
    const int64_t own = stage.cardinality();
    return multiply_cardinalities(of_input, is_finite(own) ? own / length : own);
  }
  return is_finite(length) && stage.cardinality() == length ? of_input : kUnknownCardinality;
}

std::optional<Batches> batches_passed_on(const Stage& stage) {
  const bool is_zip = stage.kind() == "zip";
  std::optional<Batches> all;
  bool has_others = false;
  for (const StagePtr& input : inputs_passed_on(stage)) {
    const std::optional<Batches> each = batches_of(*input);
    has_others = has_others || !each;
    if (!each) continue;
    if (!all) all = each;
    merge_sizes(all->sizes, each->sizes);
    all->may_be_short = all->may_be_short || each->may_be_short;
    all->are_tuples = all->are_tuples || each->are_tuples || is_zip;
    if (!all->mixer) all->mixer = each->mixer;
    if (!all->hider) all->hider = each->hider;
    if (!all->scrambler) all->scrambler = each->scrambler;
  }
  if (!all || (has_others && !is_zip)) return std::nullopt;
  all->full = count_full(stage, all->full);
  if (keeps_recipes(stage) && !has_others) return all;
  all->mixer = all->scrambler = &stage;
  if (stage.kind() != "map" || stage.role() == Stage::Role::kBarrier || all->are_tuples) {
    all->hider = &stage;
  }
  return all;
}

}  // namespace

std::optional<Batches> batches_of(const Stage& stage) {
  const auto* maker = dynamic_cast<const MakesBatches*>(&stage);
  std::optional<Batches> batches =
      maker ? batches_made_by(stage, *maker) : batches_passed_on(stage);
  if (!batches) return std::nullopt;
  const auto rows_of = [](const TensorSpec& spec) {
    return spec.shape.rank() > 0 ? spec.shape[0] : Shape::kUnknown;
  };
  const int64_t rows = stage.spec().empty() ? Shape::kUnknown : rows_of(stage.spec()[0]);
  const auto has_as_many = [&](const TensorSpec& spec) { return rows_of(spec) == rows; };
  if (rows > 0 && std::ranges::all_of(stage.spec(), has_as_many)) {
    batches->sizes = {rows};
    batches->may_be_short = false;
  }
  if (!batches->may_be_short) batches->full = stage.cardinality();
  return batches;
}

}  // namespace feedline::stages
