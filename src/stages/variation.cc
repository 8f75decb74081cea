#include "stages/variation.h"

#include "stages/drawn_order.h"
#include "stages/records.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// The lists below name what is safe, so a kind of stage that they lack is refused and cannot leak.

bool reads_records(const Stage& stage) {
  return stage.role() == Stage::Role::kSource && stage.traits().has_files;
}

// Whether it gives the same elements whatever the order of its input.
bool ignores_order(const Stage& stage) {
  return treats_elements_apart(stage) || stage.freezes_input() || reads_records(stage) ||
         is_one_of(stage, {"flat_map", "interleave", "shards", "unbatch", "concatenate", "unique",
                           "sample_from_datasets", "choose_from_datasets", "assert_cardinality"});
}

// Whether the values of its first input decide which elements it gives.
bool selects_by_value(const Stage& stage) {
  if (reads_records(stage)) return true;
  return stage.role() == Stage::Role::kBarrier && !is_finite(stage.cardinality()) &&
         stage.kind() != "map" && !stage.freezes_input();
}

bool repeats_elements(const Stage& stage) {
  if (stage.kind() != "repeat" || stage.is_inner()) return false;
  const int64_t length = stage.input().cardinality();
  return length != 1 &&
         (!is_finite(length) || stage.cardinality() > length || !is_finite(stage.cardinality()));
}

void add_variation(Variation& all, const Variation& more) {
  if (!all.values) all.values = more.values;
  if (!all.seeded_order) all.seeded_order = more.seeded_order;
  if (!all.order) all.order = more.order;
  if (all.members) return;
  all.members = more.members;
  all.members_cause = more.members_cause;
}

// What the stage adds by itself.
Variation own_variation(const Stage& stage) {
  if (const DrawnOrder* order = DrawnOrder::of(stage)) {
    if (order->is_pinned()) return {.seeded_order = &stage};
    if (!stage.inputs().empty()) return {.order = &stage};
  }
  if (repeats_elements(stage) || stage.kind() == "from_generator") return {.order = &stage};
  if (!stage.randomness()) return {};
  if (stage.kind() == "map") return {.values = &stage};
  return {.members = &stage, .members_cause = &stage};
}

}  // namespace

Variation variation_of(const Stage& stage) {
  Variation all;
  for (size_t i = 0; i < stage.inputs().size(); ++i) {
    add_variation(all, variation_of(stage.input(i)));
    if (i == 0 && all.values && selects_by_value(stage)) {
      add_variation(all, {.members = &stage, .members_cause = all.values});
    }
  }
  if (all.order && !ignores_order(stage)) {
    add_variation(all, {.members = &stage, .members_cause = all.order});
  }
  // indexed() sorts a list of files that is shuffled in any way, and so moves their records.
  if (dynamic_cast<const ReadsShards*>(&stage) && stage.traits().has_files) {
    add_variation(all, {.order = all.seeded_order});
  }
  add_variation(all, own_variation(stage));
  return all;
}

bool treats_elements_apart(const Stage& stage) {
  return stage.role() == Stage::Role::kHint ||
         is_one_of(stage, {"map", "filter", "ignore_errors", "shuffle", "global_shuffle", "repeat",
                           "cache", "rejection_resample", "tokenize"});
}

}  // namespace feedline::stages
