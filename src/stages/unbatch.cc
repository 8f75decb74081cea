#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/node_form.h"
#include "stages/pieces.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// A recipe is a row of a Held element.
class RowForm final : public NodeForm {
 public:
  using NodeForm::NodeForm;

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    const Element& batch = Held::of(recipe).values(workspace, out.size());
    for (size_t i = 0; i < out.size(); ++i) {
      const Shape& shape = batch[i].shape();
      if (shape.rank() == 0 || recipe.position >= shape[0]) {
        fail(Code::kDataLoss, "an element has lost row {} since the state was saved",
             recipe.position);
      }
      const int64_t size = batch[i].size() / shape[0];
      out[i].assign(batch[i], shape.without(0), size, recipe.position * size);
    }
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    Held::of(recipe).write(out);
  }
  std::string origin(const Recipe& recipe) const override {
    const std::string whole = Held::of(recipe).describe();
    return text("row {}{}{}", recipe.position, whole.empty() ? "" : " of ", whole);
  }
};

class UnbatchCursor final : public Cursor {
 public:
  UnbatchCursor(Node& node, const Context& context)
      : node_(node), input_(open_forced(node, context)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (next_ == rows_) {
      current_.clear();
      const Flow flow = input_->pull(current_, 1);
      if (current_.empty()) return flow;
      start_element(out);
    }
    const Form* form = &node_.state<RowForm>();
    for (; limit > 0 && next_ < rows_; --limit) {
      out.push_back({.form = form, .position = next_++, .payload = current_[0].payload});
    }
    return Flow::kMore;
  }

  // An element that cannot be split becomes one error.
  void start_element(Recipes& out) {
    next_ = rows_ = 0;
    const Held& held = Held::of(current_[0]);
    if (held.outcome().error) {
      out.push_back(hold(held.outcome()));
      return;
    }
    try {
      rows_ = count_rows(spec_of(held.outcome().values));
    } catch (const Error&) {
      out.push_back(hold({{}, capture_error(node_.label(), held.describe())}));
    }
  }

  void save_state(RecipeWriter& out) const override {
    out.count(next_);
    out.count(rows_ - next_);
    if (next_ < rows_) Held::of(current_[0]).write(out);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    next_ = in.index();
    rows_ = next_ + in.index(INT64_MAX - next_);
    if (next_ < rows_) current_ = {held_recipe(in.held(node_.input()))};
    input_->restore(in);
  }

  Node& node_;
  CursorPtr input_;
  Recipes current_;  // At most one.
  int64_t next_ = 0;
  int64_t rows_ = 0;
};

class UnbatchStage final : public Stage {
 public:
  explicit UnbatchStage(StagePtr source) : Stage("unbatch", Role::kBarrier, {std::move(source)}) {
    const int64_t rows = count_rows(spec_);
    if (rows != Shape::kUnknown) {
      cardinality_ = multiply_cardinalities(cardinality_, rows);
    } else if (cardinality_ > 0) {
      cardinality_ = kUnknownCardinality;
    }
    for (TensorSpec& component : spec_) component.shape = component.shape.without(0);
    traits_.settle();
  }

  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<UnbatchCursor>(node, context);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {
        .form = &node.state<RowForm>(), .position = in.index(), .payload = in.held(node.input())};
  }
};

const bool kUnbatchStageRegistered =
    register_stage("unbatch", [](PlanReader& in) { return unbatch(in.input()); });

}  // namespace

StagePtr unbatch(StagePtr input) { return make_stage<UnbatchStage>("unbatch", std::move(input)); }

}  // namespace feedline::stages
