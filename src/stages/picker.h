#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plan/cursor.h"

namespace feedline::stages {

// Says which input of a mix gives each element. It keeps to the rules of a cursor.
class Picker {
 public:
  using Picks = std::vector<int32_t>;
  // The pick for an element that is an error of the picker's own.
  static constexpr int32_t kFailed = -1;

  virtual ~Picker() = default;

  // Appends at most `limit` picks, and an error for each that is kFailed.
  virtual Flow pick(size_t limit, Picks& picks, RecipeQueue& errors) = 0;

  // Told once that an input had nothing on its turn, when the last `unused` picks are still to
  // come. It may still pick that input. Returns true if it takes those picks back.
  virtual bool retire(size_t /*input*/, size_t /*unused*/) { return false; }

  virtual void save(RecipeWriter& out) const = 0;
  virtual void restore(RecipeReader& in) = 0;
};

using PickerPtr = std::unique_ptr<Picker>;

// Draws by `weights`, which are positive and must outlive it.
PickerPtr weighted_picker(std::span<const double> weights, uint64_t key);

// These two read the node's first input, and pick among its others. For the first, each element is
// a vector of weights; for the second, it is the pick.
PickerPtr varying_picker(Node& node, const Context& context, uint64_t key);
PickerPtr given_picker(Node& node, const Context& context);

}  // namespace feedline::stages
