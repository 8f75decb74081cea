// range and counter. A recipe's position is the value itself.

#include "base/dtypes.h"
#include "kernels/chain.h"
#include "kernels/sequence.h"
#include "plan/recipe_wire.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class RangeEvaluator final : public Evaluator {
 public:
  explicit RangeEvaluator(DType dtype) : dtype_(dtype), cast_(find_cast(DType::kInt64, dtype)) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    if (cast_) {
      convert(&recipe.position, out[0].allocate(dtype_, Shape()).mutable_data(), 1);
    } else {
      out[0].assign(cast_tensor(Tensor::scalar(recipe.position), dtype_));
    }
  }

  bool compute_rows(std::span<const Recipe> recipes, std::span<Tensor> batch,
                    int64_t first) override {
    if (!cast_ || batch[0].shape().rank() != 1) return false;
    values_.clear();
    for (const Recipe& recipe : recipes) values_.push_back(recipe.position);
    convert(values_.data(), batch[0].mutable_data() + (first * size_of(dtype_)), values_.size());
    return true;
  }

 private:
  void convert(const void* values, std::byte* out, size_t count) const {
    cast_(&values, out, count);
  }

  DType dtype_;
  Loop cast_;
  std::vector<int64_t> values_;
};

class RangeForm final : public NodeForm {
 public:
  using NodeForm::NodeForm;

  std::unique_ptr<Evaluator> evaluator(Workspace& /*workspace*/) const override {
    return std::make_unique<RangeEvaluator>(node().stage().spec()[0].dtype);
  }
  std::string origin(const Recipe& recipe) const override {
    return text("value {} of {}", recipe.position, node().label());
  }
};

struct Sequence {
  int64_t start;
  int64_t step;

  // An endless one wraps around.
  int64_t operator[](uint64_t index) const {
    return static_cast<int64_t>(static_cast<uint64_t>(start) + (index * step));
  }
};

class RangeCursor final : public Cursor {
 public:
  RangeCursor(const Form& form, Sequence values, int64_t length)
      : form_(form), values_(values), length_(length) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    for (; limit > 0 && next_ < length_; --limit) out.push_back({&form_, values_[next_++]});
    return next_ < length_ ? Flow::kMore : Flow::kEnd;
  }
  void save_state(RecipeWriter& out) const override { out.count(next_); }
  void restore_state(RecipeReader& in) override { next_ = in.index(); }

  const Form& form_;
  Sequence values_;
  int64_t length_;
  int64_t next_ = 0;
};

class RangeStage final : public Stage {
 public:
  // With no `stop`, it is a counter.
  RangeStage(Count start, Count step, DType dtype, std::optional<Count> stop)
      : Stage(stop ? "range" : "counter", Role::kSource, {}),
        start_(std::move(start)),
        step_(std::move(step)),
        stop_(std::move(stop)) {
    if (!is_numeric(dtype)) fail(Code::kWrongType, "it cannot give {}", dtype);
    spec_ = {{dtype, Shape()}};
    for (const Count& count : {start_, step_, stop_.value_or(0)}) use_scope(count.scope());
    traits_.indexable = !stop_ || !is_inner();
    if (traits_.indexable) cardinality_ = stop_ ? length(Context()) : kInfiniteCardinality;
  }

  std::string arguments() const override {
    return stop_ ? text("{}, {}, {}", start_, *stop_, step_) : text("{}, {}", start_, step_);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<RangeCursor>(node.state<RangeForm>(), values(context), length(context));
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    const Form* form = &node.state<RangeForm>();
    const Sequence sequence = values(context);
    for (const int64_t position : positions) out.push_back({form, sequence[position]});
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<RangeForm>(), static_cast<int64_t>(in.count())};
  }

  void write(PlanWriter& out) const override {
    start_.write(out);
    step_.write(out);
    out.count(static_cast<uint64_t>(spec_[0].dtype));
    if (stop_) stop_->write(out);
  }

 private:
  Sequence values(const Context& context) const {
    return {start_.get(context), step_.get(context)};
  }

  int64_t length(const Context& context) const {
    if (!stop_) return INT64_MAX;
    if (step_.get(context) == 0) invalid("step cannot be 0");
    return sequence_length(start_.get(context), stop_->get(context), step_.get(context));
  }

  Count start_;
  Count step_;
  std::optional<Count> stop_;
};

template <bool kHasStop>
StagePtr load_range(PlanReader& in) {
  const Count start = Count::read(in);
  const Count step = Count::read(in);
  const DType dtype = dtype_from_number(in.index());
  return kHasStop ? range(start, Count::read(in), step, dtype) : counter(start, step, dtype);
}

const bool kRangeStageRegistered =
    register_stage("range", load_range<true>) && register_stage("counter", load_range<false>);

}  // namespace

StagePtr range(const Count& start, const Count& stop, const Count& step, DType dtype) {
  return make_stage<RangeStage>("range", start, step, dtype, stop);
}

StagePtr counter(const Count& start, const Count& step, DType dtype) {
  return make_stage<RangeStage>("counter", start, step, dtype, std::nullopt);
}

}  // namespace feedline::stages
