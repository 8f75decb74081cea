// Dataset::random. A recipe's position is the value itself.

#include "plan/recipe_wire.h"
#include "stages/drawn_order.h"
#include "stages/mixing.h"
#include "stages/node_form.h"

namespace feedline::stages {
namespace {

class RandomNumberForm final : public NodeForm {
 public:
  using NodeForm::NodeForm;

  void compute(Workspace& /*workspace*/, const Recipe& recipe, std::span<Slot> out) const override {
    *out[0].allocate(DType::kInt64, Shape()).mutable_data<int64_t>() = recipe.position;
  }
  std::string origin(const Recipe& recipe) const override {
    return text("value {} of {}", recipe.position, node().label());
  }
};

class RandomNumbersStage final : public Stage, public DrawnOrder {
 public:
  RandomNumbersStage(std::optional<int64_t> seed, bool rerandomize)
      : Stage("random", Role::kSource, {}), DrawnOrder(seed, rerandomize) {
    spec_ = {{DType::kInt64, Shape()}};
    cardinality_ = kInfiniteCardinality;
    traits_.indexable = true;
    make_random(/*lacks_seed=*/!seed);
  }

  std::string arguments() const override { return order_arguments(); }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const Form* form = &node.state<RandomNumberForm>();
    const RandomStream stream{.key = key(node, context)};
    for (const int64_t position : positions) {
      uint64_t word = 0;
      stream.fill({&word, 1}, position);
      out.push_back({form, static_cast<int64_t>(word >> 32)});
    }
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<RandomNumberForm>(), in.index()};
  }
  void write(PlanWriter& out) const override { write_order(out); }
};

const bool kRandomNumbersRegistered = register_stage("random", [](PlanReader& in) {
  const std::optional<int64_t> seed = in.optional();
  return make_stage<RandomNumbersStage>("random", seed, in.flag());
});

}  // namespace

StagePtr random(std::optional<int64_t> seed, bool rerandomize) {
  return with_own_draws(make_stage<RandomNumbersStage>("random", seed, rerandomize));
}

}  // namespace feedline::stages
