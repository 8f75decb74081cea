// The methods of Dataset that mix and split.

#include "stages/mixing.h"

#include "api/access.h"
#include "stages/lengths.h"

namespace feedline {
namespace {

std::vector<StagePtr> stages_to_mix(const std::vector<Dataset>& inputs) {
  std::vector<StagePtr> stages;
  stages.reserve(inputs.size());
  for (const Dataset& input : inputs) stages.push_back(DatasetAccess::stage_of(input));
  return stages;
}

}  // namespace

Dataset Dataset::random(std::optional<int64_t> seed, bool rerandomize) {
  return Dataset(stages::random(seed, rerandomize));
}

Dataset Dataset::sample_from_datasets(const std::vector<Dataset>& inputs,
                                      const std::vector<double>& weights,
                                      std::optional<int64_t> seed, bool stop_on_empty,
                                      bool rerandomize) {
  StagePtr mixed = stages::sample_from_datasets(stages_to_mix(inputs), weights,
                                                {seed, stop_on_empty, rerandomize});
  return inputs[0].then(std::move(mixed));
}

Dataset Dataset::choose_from_datasets(const std::vector<Dataset>& inputs, const Dataset& choices,
                                      bool stop_on_empty) {
  StagePtr mixed =
      stages::choose_from_datasets(stages_to_mix(inputs), choices.stage_, stop_on_empty);
  return inputs[0].then(std::move(mixed));
}

std::vector<Dataset> Dataset::split(const std::vector<double>& fractions, int64_t seed) const {
  std::vector<Dataset> parts;
  for (StagePtr& part : stages::split(stage_, fractions, seed)) {
    parts.push_back(then(std::move(part)));
  }
  return parts;
}

Dataset Dataset::assert_cardinality(int64_t expected) const {
  return then(stages::assert_cardinality(stage_, expected));
}

}  // namespace feedline
