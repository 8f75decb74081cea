#pragma once

#include <bit>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/wire.h"

// Lists of weights, probabilities or fractions that a user gives.
namespace feedline::stages {

// Throws unless each is finite and not negative. `what` names them.
inline void check_weights(std::span<const double> weights, std::string_view what) {
  for (const double weight : weights) {
    if (!std::isfinite(weight) || weight < 0) {
      invalid("{} must be finite and not negative, got {}", what, weight);
    }
  }
}

inline void write_weights(Writer& out, std::span<const double> weights) {
  out.count(weights.size());
  for (const double weight : weights) out.word(std::bit_cast<uint64_t>(weight));
}

inline std::vector<double> read_weights(Reader& in) {
  std::vector<double> weights(in.length());
  for (double& weight : weights) weight = std::bit_cast<double>(in.word());
  return weights;
}

}  // namespace feedline::stages
