#include "stages/rows.h"

#include <algorithm>

#include "expr/trace.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/node_form.h"
#include "stages/outer.h"

namespace feedline::stages {
namespace {

// A recipe is a row of some of the `width` Held bindings.
class BoundRowForm final : public NodeForm {
 public:
  BoundRowForm(Node& node, const std::vector<int>& indexes, size_t width)
      : NodeForm(node), indexes_(indexes), width_(width) {}

  // The tensor of component `i`, which has the recipe's row and `more` after it.
  const Tensor& source(Workspace& workspace, const Recipe& recipe, size_t i, int64_t more) const {
    const Tensor& stacked = Held::of(recipe).values(workspace, width_).at(indexes_[i]);
    if (stacked.shape().rank() == 0 || recipe.position >= stacked.shape()[0] - more) {
      fail(Code::kDataLoss, "an element has lost row {} since the state was saved",
           recipe.position + more);
    }
    return stacked;
  }

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;

  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    out.count(width_);
    Held::of(recipe).write(out);
  }
  std::string origin(const Recipe& recipe) const override {
    const std::string whole = Held::of(recipe).describe();
    return text("row {}{}{}", recipe.position, whole.empty() ? "" : " of ", whole);
  }

 private:
  const std::vector<int>& indexes_;
  size_t width_;
};

class BoundRowEvaluator final : public Evaluator {
 public:
  BoundRowEvaluator(const BoundRowForm& form, Workspace& workspace)
      : form_(form), workspace_(workspace) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    for (size_t i = 0; i < out.size(); ++i) {
      const Tensor& stacked = form_.source(workspace_, recipe, i, 0);
      const int64_t size = stacked.size() / stacked.shape()[0];
      out[i].assign(stacked, stacked.shape().without(0), size, recipe.position * size);
    }
  }

  // Neighbouring rows are copied at once.
  bool compute_rows(std::span<const Recipe> recipes, std::span<Tensor> batch,
                    int64_t first) override {
    for (int64_t count = 0; !recipes.empty(); recipes = recipes.subspan(count), first += count) {
      const Recipe& start = recipes[0];
      count = 1;
      while (count < std::ssize(recipes) && recipes[count].payload.get() == start.payload.get() &&
             recipes[count].position == start.position + count) {
        ++count;
      }
      for (size_t i = 0; i < batch.size(); ++i) {
        const Tensor& stacked = form_.source(workspace_, start, i, count - 1);
        if (stacked.shape().without(0) != batch[i].shape().without(0)) return false;
        const int64_t size = stacked.size() / stacked.shape()[0];
        const size_t bytes = size * size_of(stacked.dtype());
        copy_values(stacked.dtype(), batch[i].mutable_data() + (first * bytes),
                    stacked.data() + (start.position * bytes), count * size);
      }
    }
    return true;
  }

 private:
  const BoundRowForm& form_;
  Workspace& workspace_;
};

std::unique_ptr<Evaluator> BoundRowForm::evaluator(Workspace& workspace) const {
  return std::make_unique<BoundRowEvaluator>(*this, workspace);
}

class BoundRowCursor final : public Cursor {
 public:
  BoundRowCursor(const Form& form, Ref<Payload> bindings, int64_t count)
      : form_(form), bindings_(std::move(bindings)), count_(count) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const int64_t end = next_ + std::min(static_cast<int64_t>(limit), count_ - next_);
    if (out.empty()) out.reserve(end - next_);
    while (next_ < end) out.push_back({.form = &form_, .position = next_++, .payload = bindings_});
    return next_ == count_ ? Flow::kEnd : Flow::kMore;
  }
  void save_state(RecipeWriter& out) const override { out.count(next_); }
  void restore_state(RecipeReader& in) override { next_ = std::min(in.index(), count_); }

  const Form& form_;
  Ref<Payload> bindings_;
  int64_t count_;
  int64_t next_ = 0;
};

// Which bindings of a function have the rows.
struct BoundRows {
  ScopePtr scope;
  std::vector<int> indexes;
  RowBounds bounds;
  int count_index = 0;  // Of their number, unless the bounds tell it.
};

class RowsStage final : public Stage {
 public:
  RowsStage(BoundRows bound, ElementSpec spec)
      : Stage("rows", Role::kSource, {}), bound_(std::move(bound)) {
    spec_ = std::move(spec);
    if (bound_.bounds.dimension() != Shape::kUnknown) cardinality_ = bound_.bounds.most;
    use_scope(bound_.scope.get());
  }

  const BoundRows& bound() const { return bound_; }

  std::string arguments() const override { return join(bound_.indexes); }

  CursorPtr open(Node& node, const Context& context) const override {
    const OuterElement& outer = context.outer_of(*bound_.scope);
    const int64_t count =
        is_finite(cardinality_) ? cardinality_ : outer.integers.at(bound_.count_index);
    return std::make_unique<BoundRowCursor>(
        node.state<BoundRowForm>(bound_.indexes, outer.integers.size()), outer.bindings.payload,
        at_least(0, count, "the number of rows"));
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    const int64_t row = in.index(INT64_MAX / 2);
    const Node& bindings = node.source_of_bindings(*bound_.scope);
    const auto width = static_cast<size_t>(read_number_of_bindings(in, bindings));
    const Form& form = node.state<BoundRowForm>(bound_.indexes, width);
    return {.form = &form, .position = row, .payload = in.held(bindings)};
  }

  void write(PlanWriter& out) const override {
    out.spec(spec_);
    out.scope(bound_.scope);
    for (const int index : bound_.indexes) out.count(index);
    out.integer(bound_.bounds.least);
    out.integer(bound_.bounds.most);
    out.count(bound_.count_index);
  }

 private:
  BoundRows bound_;
};

const bool kRowsStageRegistered = register_stage("rows", [](PlanReader& in) -> StagePtr {
  ElementSpec spec = in.spec();
  BoundRows bound{.scope = in.scope(), .indexes = std::vector<int>(spec.size()), .bounds = {}};
  for (int& index : bound.indexes) index = static_cast<int>(in.index(INT32_MAX));
  bound.bounds = {in.integer(), in.integer()};
  bound.count_index = static_cast<int>(in.index(INT32_MAX));
  return std::make_shared<RowsStage>(std::move(bound), std::move(spec));
});

// Adds the bindings whose rows `dataset` gives, and returns how many rows it may have.
std::optional<RowBounds> find_rows(const Stage& dataset, const Scope& scope,
                                   std::vector<int>& indexes) {
  if (const auto* stage = dynamic_cast<const RowsStage*>(&dataset)) {
    const BoundRows& bound = stage->bound();
    if (bound.scope.get() != &scope) return std::nullopt;
    indexes.insert(indexes.end(), bound.indexes.begin(), bound.indexes.end());
    return bound.bounds;
  }
  if (dataset.kind() != "zip" || !is_finite(dataset.cardinality())) return std::nullopt;
  for (const StagePtr& input : dataset.inputs()) {
    const bool is_whole = input->cardinality() == dataset.cardinality();
    if (!is_whole || !find_rows(*input, scope, indexes)) return std::nullopt;
  }
  return RowBounds{dataset.cardinality(), dataset.cardinality()};
}

bool find_rebatched(const Stage& dataset, const Scope& scope, std::vector<int>& indexes) {
  if (dataset.kind() == "zip") {
    return std::ranges::all_of(dataset.inputs(), [&](const StagePtr& input) {
      return find_rebatched(*input, scope, indexes);
    });
  }
  if (dataset.kind() != "batch") return false;
  const std::optional<RowBounds> bounds = find_rows(dataset.input(), scope, indexes);
  if (!bounds) return false;
  PlanWriter out;
  dataset.write(out);
  const std::string arguments = out.take();
  PlanReader in(arguments, out.user_code);
  const std::optional<int64_t> size = Count::read(in).constant();
  const bool drops_remainder = in.flag();
  return size && bounds->most <= *size && bounds->least >= (drops_remainder ? *size : 1);
}

}  // namespace

StagePtr rows(std::span<const Value> stacked, const RowBounds& bounds) {
  Trace* trace = Trace::current();
  const auto is_local = [&](const Value& v) { return v.is_symbolic() && &v.trace() == trace; };
  if (stacked.empty() || !std::ranges::all_of(stacked, is_local)) {
    return from_tensor_slices(stacked);
  }
  BoundRows bound{.scope = trace->scope(), .indexes = {}, .bounds = bounds};
  ElementSpec spec;
  for (const Value& value : stacked) {
    bound.indexes.push_back(trace->bind(value).index);
    spec.push_back({value.spec().dtype, value.spec().shape.without(0)});
  }
  if (bounds.dimension() == Shape::kUnknown) {
    bound.count_index = trace->bind(apply_op("count_rows", stacked)[0]).index;
  }
  return std::make_shared<RowsStage>(std::move(bound), std::move(spec));
}

std::optional<Value> number_of_rows(const Stage& dataset) {
  const auto* stage = dynamic_cast<const RowsStage*>(&dataset);
  if (!stage || is_finite(stage->cardinality())) return std::nullopt;
  for (const auto& trace : list_open_traces()) {
    if (trace->scope() != stage->bound().scope) continue;
    return trace->bound_values().at(stage->bound().count_index);
  }
  return std::nullopt;
}

std::optional<std::vector<int>> rebatched_bindings(const Stage& dataset, const Scope& scope) {
  std::vector<int> indexes;
  return find_rebatched(dataset, scope, indexes) ? std::optional(indexes) : std::nullopt;
}

}  // namespace feedline::stages
