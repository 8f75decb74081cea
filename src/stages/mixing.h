#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/stage.h"

// The stages that mix datasets by chance or by choice, and the one that divides a dataset.
namespace feedline::stages {

struct MixOptions {
  std::optional<int64_t> seed{};
  bool stop_on_empty = false;
  bool rerandomize = false;
};

// Numbers in [0, 2^32), without end.
StagePtr random(std::optional<int64_t> seed, bool rerandomize);

// With no weights, all inputs are equally likely.
StagePtr sample_from_datasets(const std::vector<StagePtr>& inputs, std::span<const double> weights,
                              const MixOptions& options);
// Each element of `weights` is a vector, for one draw.
StagePtr sample_from_datasets(const std::vector<StagePtr>& inputs, StagePtr weights,
                              const MixOptions& options);
StagePtr choose_from_datasets(const std::vector<StagePtr>& inputs, StagePtr choices,
                              bool stop_on_empty);

// The first component of each element is its class. An empty `initial` is estimated on the way.
StagePtr rejection_resample(StagePtr input, const std::vector<double>& target,
                            const std::vector<double>& initial, std::optional<int64_t> seed);

std::vector<StagePtr> split(const StagePtr& input, std::span<const double> fractions, int64_t seed);

}  // namespace feedline::stages
