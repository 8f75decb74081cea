#include <algorithm>
#include <numeric>

#include "base/host_lock.h"
#include "base/shapes.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class BatchEvaluator final : public Evaluator {
 public:
  BatchEvaluator(const NodeForm& form, Workspace& workspace)
      : form_(form),
        workspace_(workspace),
        rows_(workspace),
        row_spec_(form.node().stage().input().spec()),
        is_static_(std::ranges::all_of(row_spec_, &Shape::is_static, &TensorSpec::shape)) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    Element batch;
    batch.reserve(out.size());
    try {
      const Recipes& rows = Parts::of(recipe);
      fill(rows, batch, allocate(rows, out, batch));
    } catch (...) {
      std::rethrow_exception(capture_error(form_.node().label()));
    }
    bytes_ += static_cast<int64_t>(memory_size(batch));
  }

  void flush() override { form_.node().counters().bytes.add(std::exchange(bytes_, 0)); }

 private:
  // Rows are computed in pieces of about this long, with a checkpoint between them.
  static constexpr Nanos kPieceTime = std::chrono::microseconds(100);
  // Other threads are invited to help with a batch that has this long to go.
  static constexpr Nanos kWorthSharing = std::chrono::milliseconds(1);

  // Returns how many rows it had to compute to learn the shapes.
  int64_t allocate(const Recipes& rows, std::span<Slot> out, Element& batch) {
    std::vector<Slot> first(is_static_ ? 0 : out.size());
    if (!is_static_) workspace_.compute(rows[0], first);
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

  void fill(std::span<const Recipe> rows, Element& batch, int64_t done) {
    for (Clock::time_point start = host_lock::work_clock(); done < std::ssize(rows);) {
      workspace_.checkpoint();
      const int64_t left = std::ssize(rows) - done;
      const int64_t piece =
          row_time_ == Nanos(0) ? 1 : std::max<int64_t>(kPieceTime / row_time_, 1);
      if (left > piece && row_time_ * left > kWorthSharing) {
        share(rows, batch, done, piece);
        return;
      }
      const int64_t count = std::min(piece, left);
      rows_.write(rows.subspan(done, count), batch, done);
      done += count;
      const Clock::time_point end = host_lock::work_clock();
      row_time_ = ((end - std::exchange(start, end)) / count) + Nanos(1);
    }
  }

  void share(std::span<const Recipe> rows, Element& batch, int64_t done, int64_t piece) {
    const int64_t pieces = divide_rounding_up(std::ssize(rows) - done, piece);
    const auto write_piece = [&](Workspace& workspace, int64_t index) {
      const int64_t first = done + (index * piece);
      const int64_t count = std::min(piece, std::ssize(rows) - first);
      auto& local = static_cast<BatchEvaluator&>(workspace.evaluator(form_));
      const Clock::time_point start = host_lock::work_clock();
      local.rows_.write(rows.subspan(first, count), batch, first);
      local.row_time_ = ((host_lock::work_clock() - start) / count) + Nanos(1);
    };
    workspace_.runtime().executor().spread(workspace_, form_.node(), pieces, write_piece);
  }

  const NodeForm& form_;
  Workspace& workspace_;
  RowWriter rows_;
  const ElementSpec& row_spec_;
  bool is_static_;
  Nanos row_time_{0};  // Zero until it is measured.
  int64_t bytes_ = 0;
};

class BatchForm final : public PartsForm {
 public:
  using PartsForm::PartsForm;

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<BatchEvaluator>(*this, workspace);
  }
  std::string origin(const Recipe& recipe) const override {
    const Recipe& first = Parts::of(recipe)[0];
    const std::string place = first.form->origin(first);
    return place.empty() ? place : "the batch that starts with " + place;
  }
};

class BatchCursor final : public Cursor {
 public:
  BatchCursor(const BatchForm& form, CursorPtr input, size_t size, bool drop_remainder)
      : form_(form), input_(std::move(input)), size_(size), drop_remainder_(drop_remainder) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const auto needed = (__uint128_t{limit} * size_) - rows_.size();
    const Flow flow =
        input_->pull(rows_.tail(), static_cast<size_t>(std::min<__uint128_t>(needed, kMaxPull)));
    while (rows_.size() >= size_ || (flow == Flow::kEnd && !rows_.empty())) {
      Recipes batch;
      rows_.pop_into(batch, size_);
      const bool dropped = drop_remainder_ && batch.size() < size_;
      if (dropped && std::ranges::none_of(batch, &Recipe::has_failed)) break;
      out.push_back(form_.make(std::move(batch)));
    }
    return flow;
  }

  void save_state(RecipeWriter& out) const override {
    rows_.save(out);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    rows_.restore(in);
    input_->restore(in);
  }

  const BatchForm& form_;
  CursorPtr input_;
  size_t size_;
  bool drop_remainder_;
  RecipeQueue rows_;
};

class BatchStage final : public Stage {
 public:
  BatchStage(StagePtr source, Count size, bool drop_remainder)
      : Stage("batch", Role::kDeferred, {std::move(source)}),
        size_(std::move(size)),
        drop_remainder_(drop_remainder) {
    use_scope(size_.scope());
    const std::optional<int64_t> rows = size_.constant();
    if (rows) {
      at_least(1, *rows, "batch_size");
      if (is_finite(cardinality_)) {
        cardinality_ =
            drop_remainder ? cardinality_ / *rows : divide_rounding_up(cardinality_, *rows);
      }
      traits_.prefetch = divide_rounding_up(traits_.prefetch, *rows);
      if (traits_.lookahead != Traits::kUnlimited) traits_.lookahead /= *rows;
    } else {
      cardinality_ = kUnknownCardinality;
      traits_.indexable = false;
    }
    const int64_t leading = rows && drop_remainder ? *rows : Shape::kUnknown;
    for (TensorSpec& component : spec_) component.shape = component.shape.with_inserted(0, leading);
    traits_.owes_work = true;
  }

  std::string arguments() const override {
    return text("{}{}", size_, drop_remainder_ ? ", drop_remainder" : "");
  }

  CursorPtr open(Node& node, const Context& context) const override {
    const int64_t size = at_least(1, size_.get(context), "batch_size");
    return std::make_unique<BatchCursor>(node.state<BatchForm>(), node.input().open(context), size,
                                         drop_remainder_);
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const int64_t size = size_.get(context);
    const int64_t length = is_finite(input().cardinality()) ? input().cardinality() : INT64_MAX;
    std::vector<int64_t> sources;
    for (const int64_t position : positions) {
      const int64_t first = multiply_dims(position, size);
      sources.resize(std::min(size, length - first));
      std::iota(sources.begin(), sources.end(), first);
      Recipes rows;
      rows.reserve(sources.size());
      node.input().gather(context, sources, rows);
      out.push_back(node.state<BatchForm>().make(std::move(rows)));
    }
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    Recipes rows = in.recipes();
    if (rows.empty()) damaged("a batch has no rows");
    return node.state<BatchForm>().make(std::move(rows));
  }

  void write(PlanWriter& out) const override {
    size_.write(out);
    out.flag(drop_remainder_);
  }

 private:
  Count size_;
  bool drop_remainder_;
};

const bool kBatchStageRegistered = register_stage("batch", [](PlanReader& in) {
  const Count size = Count::read(in);
  return batch(in.input(), size, in.flag());
});

}  // namespace

StagePtr batch(StagePtr input, const Count& batch_size, bool drop_remainder) {
  return make_stage<BatchStage>("batch", std::move(input), batch_size, drop_remainder);
}

}  // namespace feedline::stages
