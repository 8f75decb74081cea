#include "plan/recipe.h"

#include <algorithm>

#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"

namespace feedline {
namespace {

class WrappedEvaluator final : public Evaluator {
 public:
  explicit WrappedEvaluator(Workspace& workspace) : workspace_(workspace) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    workspace_.compute(Parts::of(recipe)[0], out);
  }

 private:
  Workspace& workspace_;
};

class WrappedForm final : public Form {
 public:
  WrappedForm() : Form(Shared::kWrapped) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<WrappedEvaluator>(workspace);
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    out.recipe(Parts::of(recipe)[0]);
  }
  std::string origin(const Recipe& recipe) const override {
    const Recipe& inner = Parts::of(recipe)[0];
    return inner.form->origin(inner);
  }
  bool wraps() const override { return true; }
};

// Never destroyed: threads may outlive static objects.
const Form* const kWrappedForm = new WrappedForm;

}  // namespace

Form::Form(Node& node)
    : index_(static_cast<size_t>(Shared::kCount) + node.runtime().count_form()), maker_(&node) {}

Recipe without_values(const Recipe& recipe) {
  if (!recipe.payload) return recipe;
  Ref<Payload> payload = recipe.payload->without_values();
  if (!payload) return {};
  return {recipe.form, recipe.position, recipe.draw, std::move(payload)};
}

Ref<Payload> Parts::without_values() {
  if (std::ranges::none_of(recipes, [](const Recipe& part) { return part.payload.get(); })) {
    return share(*this);
  }
  Recipes bare;
  bare.reserve(recipes.size());
  for (const Recipe& part : recipes) {
    bare.push_back(feedline::without_values(part));
    if (!bare.back().form) return {};
  }
  return make_ref<Parts>(std::move(bare));
}

bool Parts::has_failed() const { return std::ranges::any_of(recipes, &Recipe::has_failed); }

Recipe wrap(Recipe inner) {
  Recipes parts;
  parts.push_back(std::move(inner));
  return {.form = kWrappedForm, .payload = make_ref<Parts>(std::move(parts))};
}

}  // namespace feedline
