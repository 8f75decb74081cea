#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "expr/graph.h"

namespace feedline {

// What an op that parses Examples is to make of one feature. The op's inputs are the records and
// then the defaults, and its outputs are those of each feature in turn.
struct FeatureSpec {
  // The numbers are part of the plan format.
  enum class Layout : uint8_t {
    kFixed = 0,        // `shape`.
    kPadded = 1,       // Any number of `shape`. In a batch, its scalar default pads them.
    kSparse = 2,       // Any number of values, as indices, values and dense shape.
    kFixedSteps = 3,   // A feature list that has `shape` at each step.
    kSparseSteps = 4,  // A feature list that has any number of values at each step.
  };

  std::string key;
  Layout layout = Layout::kFixed;
  TensorSpec item;
  bool required = false;  // Only the two fixed layouts can be.

  bool is_list() const { return layout >= Layout::kFixedSteps; }
  bool is_sparse() const { return layout == Layout::kSparse || layout == Layout::kSparseSteps; }
  bool has_default() const {
    return layout == Layout::kPadded || (layout == Layout::kFixed && !required);
  }
  size_t num_outputs() const { return is_sparse() ? 3 : 1; }
};

// Feature i is two attributes: "key<i>", and "feature<i>" as [layout, required, dtype, dims...].
Attrs feature_attrs(std::span<const FeatureSpec> features);
// Throws for a feature that no record can hold.
std::vector<FeatureSpec> read_feature_specs(const Attrs& attrs);

}  // namespace feedline
