// The stage behind a list of datasets: an outer element says which of them to read.

#include "plan/node.h"
#include "stages/closure.h"
#include "stages/common_spec.h"

namespace feedline::stages {
namespace {

class SelectStage final : public Stage {
 public:
  SelectStage(std::vector<StagePtr> choices, Count index)
      : Stage("select", Role::kOrder, std::move(choices)), index_(std::move(index)) {
    spec_ = common_spec(inputs());
    for (const StagePtr& each : inputs()) {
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
    return pass_through(node.input(index).open(context));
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
