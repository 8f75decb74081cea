#pragma once

#include <vector>

#include "plan/recipe.h"
#include "stages/mapping.h"

namespace feedline::stages {

// One or more maps, owed to a recipe of another form that has the same position and payload.
class MapForm final : public Form {
 public:
  MapForm(const Form& base, std::vector<Mapper*> maps);

  const Form& base() const { return base_; }
  const std::vector<Mapper*>& maps() const { return maps_; }
  bool draws() const { return draws_; }

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;
  void write(const Recipe& recipe, RecipeWriter& out) const override;
  std::string origin(const Recipe& recipe) const override { return base_.origin(recipe); }
  std::optional<Batching> batching() const override;
  bool wraps() const override { return base_.wraps(); }

 private:
  const Form& base_;
  std::vector<Mapper*> maps_;
  bool draws_ = false;
};

}  // namespace feedline::stages
