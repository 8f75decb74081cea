#include "stages/batching.h"

#include <numeric>

#include "base/shapes.h"
#include "plan/recipe_wire.h"

namespace feedline::stages {
namespace {

class BatchCursor final : public Cursor {
 public:
  BatchCursor(const BatchingForm& form, CursorPtr input, size_t size, bool drop_remainder)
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
    rows_.restore(in, form_.node().input());
    if (rows_.size() >= size_) damaged("an unfinished batch is too full");
    input_->restore(in);
  }

  const BatchingForm& form_;
  CursorPtr input_;
  size_t size_;
  bool drop_remainder_;
  RecipeQueue rows_;
};

}  // namespace

std::string BatchingForm::origin(const Recipe& recipe) const {
  const Recipe& first = Parts::of(recipe)[0];
  const std::string place = first.form->origin(first);
  return place.empty() ? place : "the batch that starts with " + place;
}

void BatchingEvaluator::compute(const Recipe& recipe, std::span<Slot> out) {
  try {
    assemble(Parts::of(recipe), out);
  } catch (...) {
    std::rethrow_exception(capture_error(form_.node().label()));
  }
  ++batches_;
  for (const Slot& slot : out) bytes_ += static_cast<int64_t>(slot.value().memory_size());
}

void BatchingEvaluator::flush() {
  const Node& node = form_.node();
  node.counters().computed.add(std::exchange(batches_, 0));
  node.counters().bytes.add(std::exchange(bytes_, 0));
  const Nanos own = std::exchange(own_time_, Nanos(0));
  // Waiting for a turn at user code, or for a worker, would pass for the batch's own time.
  const bool rows_may_wait =
      workspace_.lane() != Lane::kCompute &&
      (node.stage().input().traits().owes_user_code || node.runtime().options().workers);
  if (!rows_may_wait) node.counters().nanos.add(own);
}

BatchingStage::BatchingStage(std::string_view kind, StagePtr source, Count size,
                             bool drop_remainder)
    : Stage(kind, Role::kDeferred, {std::move(source)}),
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
  const int64_t leading = leading_dimension();
  for (TensorSpec& component : spec_) component.shape = component.shape.with_inserted(0, leading);
  traits_.owes_work = true;
}

int64_t BatchingStage::leading_dimension() const {
  return drop_remainder_ ? size_.constant().value_or(Shape::kUnknown) : Shape::kUnknown;
}

std::vector<int64_t> BatchingStage::batch_sizes() const {
  const std::optional<int64_t> size = size_.constant();
  return size ? std::vector{*size} : std::vector<int64_t>();
}

std::string BatchingStage::arguments() const {
  return text("{}{}", size_, drop_remainder_ ? ", drop_remainder" : "");
}

CursorPtr BatchingStage::open(Node& node, const Context& context) const {
  const int64_t size = at_least(1, size_.get(context), "batch_size");
  return std::make_unique<BatchCursor>(form(node), node.input().open(context), size,
                                       drop_remainder_);
}

void BatchingStage::gather(Node& node, const Context& context, std::span<const int64_t> positions,
                           Recipes& out) const {
  const int64_t size = size_.get(context);
  const int64_t length = position_bound(input().cardinality());
  std::vector<int64_t> sources;
  for (const int64_t position : positions) {
    const int64_t first = multiply_dims(position, size);
    sources.resize(std::min(size, length - first));
    std::iota(sources.begin(), sources.end(), first);
    Recipes rows;
    rows.reserve(sources.size());
    node.input().gather(context, sources, rows);
    out.push_back(form(node).make(std::move(rows)));
  }
}

Recipe BatchingStage::read_recipe(Node& node, RecipeReader& in) const {
  Recipes rows = in.recipes(node.input());
  if (rows.empty()) damaged("a batch has no rows");
  // A short batch that holds an error is never dropped, and gives only that error.
  if (std::ranges::none_of(rows, &Recipe::has_failed)) require_stored_rows(node, std::ssize(rows));
  return form(node).make(std::move(rows));
}

void BatchingStage::write(PlanWriter& out) const {
  size_.write(out);
  out.flag(drop_remainder_);
}

}  // namespace feedline::stages
