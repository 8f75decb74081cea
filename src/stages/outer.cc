#include "stages/outer.h"

#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// A recipe's payload is the Held bindings, and its position is how many there are.
class OuterForm final : public NodeForm {
 public:
  OuterForm(Node& node, const std::vector<int>& indexes) : NodeForm(node), indexes_(indexes) {}

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    const Element& bindings = Held::of(recipe).values(workspace, recipe.position);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(bindings.at(indexes_[i]));
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    Held::of(recipe).write(out);
  }
  std::string origin(const Recipe& recipe) const override { return Held::of(recipe).describe(); }

 private:
  const std::vector<int>& indexes_;
};

class OuterStage final : public Stage {
 public:
  OuterStage(ScopePtr scope, std::vector<int> indexes, ElementSpec spec)
      : Stage("outer_element", Role::kSource, {}),
        scope_(std::move(scope)),
        indexes_(std::move(indexes)) {
    spec_ = std::move(spec);
    cardinality_ = 1;
    traits_.indexable = true;
    use_scope(scope_.get());
  }

  std::string arguments() const override { return join(indexes_); }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const OuterElement& outer = context.outer_of(*scope_);
    const Recipe recipe{.form = &node.state<OuterForm>(indexes_),
                        .position = std::ssize(outer.integers),
                        .payload = outer.bindings.payload};
    out.insert(out.end(), positions.size(), recipe);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    const Node& bindings = node.source_of_bindings(*scope_);
    const int64_t width = read_number_of_bindings(in, bindings);
    return {
        .form = &node.state<OuterForm>(indexes_), .position = width, .payload = in.held(bindings)};
  }

  void write(PlanWriter& out) const override {
    out.scope(scope_);
    out.spec(spec_);
    for (const int index : indexes_) out.count(index);
  }

 private:
  ScopePtr scope_;
  std::vector<int> indexes_;
};

const bool kOuterStageRegistered = register_stage("outer_element", [](PlanReader& in) -> StagePtr {
  ScopePtr scope = in.scope();
  ElementSpec spec = in.spec();
  std::vector<int> indexes(spec.size());
  for (int& index : indexes) index = static_cast<int>(in.index(INT32_MAX));
  return std::make_shared<OuterStage>(std::move(scope), std::move(indexes), std::move(spec));
});

}  // namespace

int64_t read_number_of_bindings(Reader& in, const Node& bindings) {
  const int64_t width = in.index();
  if (width != std::ssize(bindings.stage().spec())) damaged("an outer element has the wrong width");
  return width;
}

bool any_symbolic(std::span<const Value> values) {
  return std::ranges::any_of(values, &Value::is_symbolic);
}

StagePtr outer_values(std::span<const Value> values) {
  // Neighbours that come from one function share a stage.
  std::vector<StagePtr> parts;
  while (!values.empty()) {
    const auto source_of = [](const Value& v) { return v.is_symbolic() ? &v.trace() : nullptr; };
    Trace* trace = source_of(values[0]);
    size_t count = 1;
    while (count < values.size() && source_of(values[count]) == trace) ++count;
    if (trace) {
      std::vector<int> indexes;
      ElementSpec spec;
      for (const Value& value : values.first(count)) {
        indexes.push_back(trace->bind(value).index);
        spec.push_back(value.spec());
      }
      parts.push_back(std::make_shared<OuterStage>(trace->scope(), indexes, spec));
    } else {
      parts.push_back(from_tensors(values.first(count)));
    }
    values = values.subspan(count);
  }
  return parts.size() == 1 ? parts[0] : zip(std::move(parts));
}

StagePtr with_captures(StagePtr input, std::span<const Value> captures) {
  if (captures.empty()) return input;
  return zip({std::move(input), repeat(outer_values(captures), -1)});
}

}  // namespace feedline::stages
