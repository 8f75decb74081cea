// The stage behind a list of datasets: an outer element says which of them to read.

#include <algorithm>

#include "base/shapes.h"
#include "plan/node.h"
#include "stages/closure.h"

namespace feedline::stages {
namespace {

class SelectCursor final : public Cursor {
 public:
  explicit SelectCursor(CursorPtr chosen) : chosen_(std::move(chosen)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override { return chosen_->pull(out, limit); }
  void save_state(RecipeWriter& out) const override { chosen_->save(out); }
  void restore_state(RecipeReader& in) override { chosen_->restore(in); }

  CursorPtr chosen_;
};

class SelectStage final : public Stage {
 public:
  SelectStage(std::vector<StagePtr> choices, Count index)
      : Stage("select", Role::kOrder, std::move(choices)), index_(std::move(index)) {
    if (inputs().empty()) invalid("it needs at least one dataset");
    for (const StagePtr& each : inputs()) {
      if (!std::ranges::equal(spec_, each->spec(), {}, &TensorSpec::dtype, &TensorSpec::dtype)) {
        fail(Code::kWrongType, "the datasets must have the same dtypes, got {} and {}",
             describe(input().spec()), describe(each->spec()));
      }
      for (size_t i = 0; i < spec_.size(); ++i) {
        spec_[i].shape = common_shape(spec_[i].shape, each->spec()[i].shape);
      }
      if (each->cardinality() != cardinality_) cardinality_ = kUnknownCardinality;
    }
    use_scope(index_.scope());
    traits_.indexable = false;
  }

  std::string arguments() const override { return index_.to_string(); }

  CursorPtr open(Node& node, const Context& context) const override {
    const int64_t index = index_.get(context);
    if (index < 0 || index >= std::ssize(inputs())) {
      invalid("there are {} datasets, so none has index {}", inputs().size(), index);
    }
    return std::make_unique<SelectCursor>(node.input(index).open(context));
  }

  void write(PlanWriter& out) const override { index_.write(out); }

 private:
  Count index_;
};

const bool kSelectStageRegistered =
    register_stage("select", [](PlanReader& in) { return select(in.inputs, Count::read(in)); });

}  // namespace

StagePtr select(std::vector<StagePtr> choices, const Count& index) {
  return std::make_shared<SelectStage>(std::move(choices), index);
}

}  // namespace feedline::stages
