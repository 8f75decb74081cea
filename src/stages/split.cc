// Decides where in a plan, and by what, its elements can be divided so that no part ever changes.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "plan/node.h"
#include "stages/bisect.h"
#include "stages/mixing.h"
#include "stages/stages.h"
#include "stages/store/stored.h"
#include "stages/tracing.h"
#include "stages/variation.h"
#include "stages/weights.h"

namespace feedline::stages {
namespace {

// Stands for a length that is not known.
constexpr int64_t kSplitScale = int64_t{1} << 40;

// Where each part begins, and where the last ends, among `total`.
std::vector<int64_t> part_bounds(std::span<const double> fractions, int64_t total) {
  const double sum = std::accumulate(fractions.begin(), fractions.end(), 0.0);
  const auto whole = static_cast<double>(total);
  std::vector<int64_t> bounds = {0};
  double so_far = 0;
  for (const double fraction : fractions) {
    so_far += fraction;
    const double bound = std::round(so_far / sum * whole);
    bounds.push_back(bound < whole ? static_cast<int64_t>(bound) : total);
  }
  return bounds;
}

// A file cache of a stream learns its length once it is complete, and the parts must not change
// then.
bool may_learn_length(const Stage& stage) {
  if (stage.kind() == "indexed_cache" || stage.kind() == "assert_cardinality") return false;
  if (is_file_cache(stage) && stage.input().cardinality() == kUnknownCardinality) return true;
  return std::ranges::any_of(stage.inputs(),
                             [](const StagePtr& input) { return may_learn_length(*input); });
}

// Halves the list of parts, until each has one.
void divide_by_position(const StagePtr& input, std::span<const int64_t> bounds, bool is_length,
                        uint64_t key, std::vector<StagePtr>& parts) {
  if (bounds.size() == 2) {
    parts.push_back(input);
    return;
  }
  const size_t middle = bounds.size() / 2;
  const Bisection rule{.share = bounds[middle] - bounds.front(),
                       .total = std::max<int64_t>(bounds.back() - bounds.front(), 1),
                       .is_length = is_length,
                       .key = key};
  divide_by_position(bisect(input, rule, true), bounds.first(middle + 1), is_length, mix(key, 0),
                     parts);
  divide_by_position(bisect(input, rule, false), bounds.subspan(middle), is_length, mix(key, 1),
                     parts);
}

// The elements whose hash, among kSplitScale, is in [low, high).
StagePtr with_hash_between(const StagePtr& input, int64_t low, int64_t high, uint64_t key) {
  const Attrs attrs = {
      {"key", static_cast<int64_t>(key)}, {"scale", kSplitScale}, {"low", low}, {"high", high}};
  const auto verdict = [&](const std::vector<Value>& components) {
    return apply_op("hash_between", components, attrs);
  };
  return filter(input, trace_function("split", input->spec(), verdict), /*ordered=*/false);
}

[[noreturn]] void refuse_split(const Stage& stage, const Stage& cause) {
  if (&stage == &cause) {
    invalid("{} gives other elements in each epoch or run, so no parts of it can last; split first",
            stage.kind());
  }
  const std::string name = cause.function_name();
  invalid(
      "the parts could overlap, since what {} gives depends on the {}{} above it, which can differ "
      "from pass to pass; split before that, and build each part from there",
      stage.kind(), cause.kind(), name.empty() ? name : text("({})", name));
}

std::vector<StagePtr> divide_stage(const StagePtr& stage, std::span<const double> fractions,
                                   uint64_t key) {
  const Variation variation = variation_of(*stage);
  if (variation.members) refuse_split(*variation.members, *variation.members_cause);
  std::vector<StagePtr> parts;
  if (!variation.order) {
    const bool is_length = is_finite(stage->cardinality()) && !may_learn_length(*stage);
    divide_by_position(stage,
                       part_bounds(fractions, is_length ? stage->cardinality() : kSplitScale),
                       is_length, key, parts);
    return parts;
  }
  if (variation.values) refuse_split(*stage, *variation.values);
  const std::vector<int64_t> bounds = part_bounds(fractions, kSplitScale);
  for (size_t i = 0; i < fractions.size(); ++i) {
    parts.push_back(with_hash_between(stage, bounds[i], bounds[i + 1], key));
  }
  return parts;
}

bool keeps_positions(const Stage& stage) {
  const Variation variation = variation_of(stage);
  return !variation.seeded_order && !variation.order && !variation.members;
}

}  // namespace

std::vector<StagePtr> split(const StagePtr& input, std::span<const double> fractions,
                            int64_t seed) {
  return in_context("split", [&] {
    constexpr double kTolerance = 1e-6;
    check_weights(fractions, "fractions");
    const double sum = std::accumulate(fractions.begin(), fractions.end(), 0.0);
    if (std::abs(sum - 1) > kTolerance) invalid("fractions must add up to 1, got {:g}", sum);

    // A part that is split again must not be divided by the same hash.
    uint64_t key = mix(0, seed);
    for_each_stage(*input, [&](const Stage& stage) {
      if (stage.kind() == "filter" && stage.function_name() == "split") key = mix(key, 0);
    });

    // Goes above the shuffles, and then gives each part a copy of the stages that it passed.
    std::vector<const Stage*> passed;
    StagePtr top = input;
    while (treats_elements_apart(*top) && !top->is_inner() && !keeps_positions(*top)) {
      passed.push_back(top.get());
      top = top->inputs()[0];
    }
    std::vector<StagePtr> parts = divide_stage(top, fractions, key);
    for (StagePtr& part : parts) {
      for (const Stage* stage : std::views::reverse(passed)) part = with_inputs(*stage, {part});
    }
    return parts;
  });
}

}  // namespace feedline::stages
