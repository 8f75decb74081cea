// zip, and enumerate, which is a zip with a counter.

#include <algorithm>

#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/barrier.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class ZipForm final : public PartsForm {
 public:
  explicit ZipForm(Node& node) : PartsForm(node) {
    for (const StagePtr& input : node.stage().inputs()) widths_.push_back(input->spec().size());
  }

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    for (size_t i = 0; const Recipe& part : Parts::of(recipe)) {
      workspace.compute(part, out.first(widths_[i]));
      out = out.subspan(widths_[i++]);
    }
  }
  std::string origin(const Recipe& recipe) const override {
    std::vector<std::string> places;
    for (const Recipe& part : Parts::of(recipe)) places.push_back(part.form->origin(part));
    std::erase(places, "");
    return join(places, " and ");
  }

  std::span<const size_t> part_widths() const override { return widths_; }

  void zip(std::span<RecipeQueue> columns, size_t count, Recipes& out) const {
    for (; count > 0; --count) {
      Recipes parts;
      parts.reserve(columns.size());
      for (RecipeQueue& column : columns) parts.push_back(column.pop());
      out.push_back(make(std::move(parts)));
    }
  }

 private:
  std::vector<size_t> widths_;
};

class ZipCursor final : public Cursor {
 public:
  ZipCursor(Node& node, const Context& context)
      : form_(node.state<ZipForm>()), columns_(node.inputs().size()) {
    for (size_t i = 0; i < columns_.size(); ++i) inputs_.push_back(open_side(node, context, i));
  }

 private:
  // Each input is asked only for as many as those before it have, in case those end there.
  Flow advance(Recipes& out, size_t limit) override {
    Flow flow = Flow::kMore;
    for (size_t i = 0; i < inputs_.size() && limit > 0; ++i) {
      if (columns_[i].size() >= limit) continue;
      const Flow pulled = inputs_[i]->pull(columns_[i].tail(), limit - columns_[i].size());
      if (columns_[i].empty()) flow = pulled;
      limit = columns_[i].size();
    }
    form_.zip(columns_, limit, out);
    if (flow == Flow::kEnd) inputs_.clear();  // The others may be reading ahead.
    return flow;
  }

  void save_state(RecipeWriter& out) const override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      columns_[i].save(out);
      inputs_[i]->save(out);
    }
  }
  void restore_state(RecipeReader& in) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      columns_[i].restore(in, form_.node().input(i));
      inputs_[i]->restore(in);
    }
  }

  const ZipForm& form_;
  std::vector<CursorPtr> inputs_;
  std::vector<RecipeQueue> columns_;
};

class ZipStage final : public Stage {
 public:
  explicit ZipStage(std::vector<StagePtr> sources)
      : Stage("zip", Role::kDeferred, std::move(sources)) {
    if (inputs().empty()) invalid("it needs at least one dataset");
    spec_.clear();
    for (const StagePtr& each : inputs()) {
      spec_.insert(spec_.end(), each->spec().begin(), each->spec().end());
      cardinality_ = min_cardinality(cardinality_, each->cardinality());
    }
  }

  bool may_block(Node& node) const override { return an_input_may_block(node); }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ZipCursor>(node, context);
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    std::vector<RecipeQueue> columns(inputs().size());
    for (size_t i = 0; i < columns.size(); ++i) {
      node.input(i).gather(context, positions, columns[i].tail());
    }
    node.state<ZipForm>().zip(columns, positions.size(), out);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    if (in.length() != inputs().size()) damaged("a tuple has the wrong number of parts");
    Recipes parts;
    parts.reserve(inputs().size());
    for (const Node* input : node.inputs()) parts.push_back(in.recipe(*input));
    return node.state<ZipForm>().make(std::move(parts));
  }
};

const bool kZipStageRegistered =
    register_stage("zip", [](PlanReader& in) { return zip(in.inputs); });

}  // namespace

StagePtr zip(std::vector<StagePtr> inputs) {
  return make_stage<ZipStage>("zip", std::move(inputs));
}

StagePtr enumerate(StagePtr input, const Count& start) {
  return zip({counter(start, 1, DType::kInt64), std::move(input)});
}

}  // namespace feedline::stages
