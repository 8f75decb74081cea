#include "stages/batching.h"
#include "stages/padding.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class PaddedBatchForm final : public BatchingForm {
 public:
  PaddedBatchForm(Node& node, const RowPadding& padding)
      : BatchingForm(node, padding.is_static()), padding_(padding) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return padding_evaluator(*this, workspace, padding_);
  }

 private:
  const RowPadding& padding_;
};

class PaddedBatchStage final : public BatchingStage {
 public:
  PaddedBatchStage(StagePtr source, Count size, const RowPadding& padding, bool drop_remainder)
      : BatchingStage("padded_batch", std::move(source), std::move(size), drop_remainder),
        padding_(padding.completed(input().spec())) {
    for (size_t i = 0; i < spec_.size(); ++i) {
      spec_[i].shape = padding_.shapes[i].with_inserted(0, leading_dimension());
    }
  }

  uint64_t content_hash() const override {
    Writer out;
    padding_.write(out);
    return hash_bytes(out.take());
  }

  void write(PlanWriter& out) const override {
    BatchingStage::write(out);
    padding_.write(out);
  }

  bool keeps_rows_apart() const override { return padding_.is_static(); }
  StagePtr resized(StagePtr input, std::span<const int64_t> sizes) const override {
    return padded_batch(std::move(input), sizes[0], padding_.shapes, padding_.values,
                        drops_remainder());
  }

 private:
  const BatchingForm& form(Node& node) const override {
    return node.state<PaddedBatchForm>(padding_);
  }

  RowPadding padding_;
};

const bool kPaddedBatchStageRegistered = register_stage("padded_batch", [](PlanReader& in) {
  const Count size = Count::read(in);
  const bool drop_remainder = in.flag();
  const RowPadding padding = RowPadding::read(in);
  return padded_batch(in.input(), size, padding.shapes, padding.values, drop_remainder);
});

}  // namespace

StagePtr padded_batch(StagePtr input, const Count& batch_size,
                      const std::vector<Shape>& padded_shapes, const Element& padding_values,
                      bool drop_remainder) {
  return make_stage<PaddedBatchStage>("padded_batch", std::move(input), batch_size,
                                      RowPadding{padded_shapes, padding_values}, drop_remainder);
}

}  // namespace feedline::stages
