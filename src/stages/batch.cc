#include <algorithm>

#include "plan/prefetch.h"
#include "stages/batching.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class BatchEvaluator final : public BatchingEvaluator {
 public:
  BatchEvaluator(const NodeForm& form, Workspace& workspace)
      : BatchingEvaluator(form, workspace),
        rows_(workspace),
        row_spec_(form.node().stage().input().spec()),
        is_static_(std::ranges::all_of(row_spec_, &Shape::is_static, &TensorSpec::shape)) {}

 private:
  void assemble(const Recipes& rows, std::span<Slot> out) override {
    Element batch;
    batch.reserve(out.size());
    const auto write = [&](BatchingEvaluator& local, int64_t first, int64_t count) {
      prefetch_held(std::span(rows).subspan(first, count));
      static_cast<BatchEvaluator&>(local).rows_.write(std::span(rows).subspan(first, count), batch,
                                                      first);
    };
    in_pieces(allocate(rows, out, batch), std::ssize(rows), write);
  }

  // Returns how many rows it had to compute to learn the shapes.
  int64_t allocate(const Recipes& rows, std::span<Slot> out, Element& batch) {
    std::vector<Slot> first(is_static_ ? 0 : out.size());
    if (!is_static_) workspace().compute(rows[0], first);
    for (size_t i = 0; i < out.size(); ++i) {
      const Shape& shape = is_static_ ? row_spec_[i].shape : first[i].value().shape();
      batch.push_back(
          out[i].allocate(row_spec_[i].dtype, shape.with_inserted(0, std::ssize(rows))));
      if (is_static_) continue;
      const Tensor& row = first[i].value();
      copy_values(row.dtype(), batch[i].mutable_data(), row.data(), row.size());
    }
    return is_static_ ? 0 : 1;
  }

  RowWriter rows_;
  const ElementSpec& row_spec_;
  bool is_static_;
};

class BatchForm final : public BatchingForm {
 public:
  explicit BatchForm(Node& node) : BatchingForm(node, /*keeps_rows_apart=*/true) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return stacking_evaluator(*this, workspace);
  }
};

class BatchStage final : public BatchingStage {
 public:
  BatchStage(StagePtr source, Count size, bool drop_remainder)
      : BatchingStage("batch", std::move(source), std::move(size), drop_remainder) {}

  bool keeps_rows_apart() const override { return true; }
  StagePtr resized(StagePtr input, std::span<const int64_t> sizes) const override {
    return batch(std::move(input), sizes[0], drops_remainder());
  }

 private:
  const BatchingForm& form(Node& node) const override { return node.state<BatchForm>(); }
};

const bool kBatchStageRegistered = register_stage("batch", [](PlanReader& in) {
  const Count size = Count::read(in);
  return batch(in.input(), size, in.flag());
});

}  // namespace

std::unique_ptr<Evaluator> stacking_evaluator(const NodeForm& form, Workspace& workspace) {
  return std::make_unique<BatchEvaluator>(form, workspace);
}

StagePtr batch(StagePtr input, const Count& batch_size, bool drop_remainder) {
  return make_stage<BatchStage>("batch", std::move(input), batch_size, drop_remainder);
}

}  // namespace feedline::stages
