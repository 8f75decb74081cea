#pragma once

#include <span>

#include "stages/node_form.h"

namespace feedline::stages {

// Where windows lie in their input. Sums and products of these may not fit 64 bits.
struct WindowLayout {
  using Wide = __int128_t;

  int64_t size = 1;
  int64_t shift = 1;
  int64_t stride = 1;

  // How many elements lie from the start of the first of `count` windows to the end of the last.
  Wide span(Wide count = 1) const { return ((count - 1) * shift) + (Wide{size - 1} * stride) + 1; }
  // How many windows `length` elements give.
  int64_t count_in(Wide length, bool only_full) const {
    const Wide starts = only_full ? length - span() + 1 : length;
    return starts > 0 ? static_cast<int64_t>(((starts - 1) / shift) + 1) : 0;
  }
};

// A recipe is a position in a block of the input's recipes, which overlapping windows share.
class WindowForm final : public NodeForm {
 public:
  using NodeForm::NodeForm;

  // Appends the first `count` windows of `input`.
  void cut(std::span<const Recipe> input, const WindowLayout& layout, int64_t count,
           Recipes& out) const;
  Recipe read(RecipeReader& in) const;

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;
  void write(const Recipe& recipe, RecipeWriter& out) const override;
  std::string origin(const Recipe& recipe) const override;
};

}  // namespace feedline::stages
