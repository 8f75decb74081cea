#include "stages/node_form.h"

#include <stdexcept>

#include "plan/recipe_wire.h"

namespace feedline::stages {
namespace {

class ForwardingEvaluator final : public Evaluator {
 public:
  ForwardingEvaluator(const NodeForm& form, Workspace& workspace)
      : form_(form), workspace_(workspace) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    form_.compute(workspace_, recipe, out);
  }

 private:
  const NodeForm& form_;
  Workspace& workspace_;
};

}  // namespace

void NodeForm::compute(Workspace& /*workspace*/, const Recipe& /*recipe*/,
                       std::span<Slot> /*out*/) const {
  throw std::logic_error("a form must override compute() or evaluator()");
}

std::unique_ptr<Evaluator> NodeForm::evaluator(Workspace& workspace) const {
  return std::make_unique<ForwardingEvaluator>(*this, workspace);
}

void NodeForm::write(const Recipe& recipe, RecipeWriter& out) const {
  out.stage(node_);
  out.count(recipe.position);
}

std::string NodeForm::origin(const Recipe& recipe) const {
  return text("element {} of {}", recipe.position, node_.label());
}

// A cache is filled and read where the run is.
size_t NodeForm::width_if_local() const {
  return node_.stage().freezes_input() ? node_.stage().spec().size() : 0;
}

void append_positions(const Form* form, std::span<const int64_t> positions, Recipes& out) {
  // Several times quicker than a push_back for each.
  out.resize(out.size() + positions.size());
  Recipe* next = std::span(out).last(positions.size()).data();
  for (const int64_t position : positions) {
    next->form = form;
    (next++)->position = position;
  }
}

void require_stored_rows(const Node& node, int64_t rows) {
  for (const TensorSpec& component : node.stage().spec()) {
    const Shape& shape = component.shape;
    if (shape.rank() > 0 && shape[0] != Shape::kUnknown && shape[0] != rows) {
      damaged(text("an element of {} has {} rows, not {}", node.label(), rows, shape[0]));
    }
  }
}

void PartsForm::write(const Recipe& recipe, RecipeWriter& out) const {
  out.stage(node());
  out.recipes(Parts::of(recipe));
}

}  // namespace feedline::stages
