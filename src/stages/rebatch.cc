#include <algorithm>

#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/batching.h"
#include "stages/pieces.h"
#include "stages/sequences.h"

namespace feedline::stages {
namespace {

class RebatchForm final : public PiecesForm {
 public:
  using PiecesForm::PiecesForm;

 private:
  void join_pieces(const RowSpans& pieces, std::span<Slot> out) const override {
    for (size_t i = 0; i < out.size(); ++i) {
      if (pieces.empty()) {
        make_empty(node().stage().spec()[i], out[i]);
      } else {
        join_component(pieces, i, out[i]);
      }
    }
  }

  static void make_empty(const TensorSpec& spec, Slot& out) {
    Shape shape = spec.shape.has_rank() ? spec.shape : Shape{0};
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::max<int64_t>(shape[axis], 0);
    shape[0] = 0;
    out.allocate(spec.dtype, shape);
  }

  static void join_component(const RowSpans& pieces, size_t i, Slot& out) {
    const Tensor& first = pieces[0].element->outcome().values[i];
    int64_t rows = 0;
    for (const RowSpan& piece : pieces) {
      const Tensor& part = piece.element->outcome().values[i];
      rows += piece.rows_of(part);
      if (part.shape().without(0) != first.shape().without(0)) {
        invalid("component {} has rows of shape {} and of shape {}", i, first.shape().without(0),
                part.shape().without(0));
      }
    }
    const Shape row = first.shape().without(0);
    const int64_t row_size = row.num_elements();
    if (pieces.size() == 1) {
      out.assign(first, row.with_inserted(0, rows), rows * row_size, pieces[0].first * row_size);
      return;
    }
    const int64_t row_bytes = row_size * static_cast<int64_t>(size_of(first.dtype()));
    std::byte* next = out.allocate(first.dtype(), row.with_inserted(0, rows)).mutable_data();
    for (const RowSpan& piece : pieces) {
      const Tensor& part = piece.element->outcome().values[i];
      const int64_t count = piece.rows_of(part);
      copy_values(part.dtype(), next, part.data() + (piece.first * row_bytes), count * row_size);
      next += count * row_bytes;
    }
  }
};

void check_rebatch_sizes(const std::vector<int64_t>& sizes) {
  for (const int64_t size : sizes) at_least(0, size, "a batch size");
  if (std::ranges::count(sizes, 0) == std::ssize(sizes)) invalid("a batch size must be above 0");
}

int64_t rows_in_stored_pieces(const RowSpans& pieces) {
  int64_t rows = 0;
  for (const RowSpan& piece : pieces) {
    if (piece.count == RowSpan::kWhole || piece.count > INT64_MAX - rows) {
      damaged("a piece of a batch has no size");
    }
    rows += piece.count;
  }
  return rows;
}

class RebatchCursor final : public Cursor {
 public:
  RebatchCursor(Node& node, const Context& context, std::vector<int64_t> sizes, bool drop_remainder)
      : form_(node.state<RebatchForm>()),
        input_(node, context),
        sizes_(std::move(sizes)),
        drop_remainder_(drop_remainder) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    // One element may hold any number of batches.
    const Flow flow = rows_ < sizes_[turn_] && rest_.count == 0 ? input_.fetch(1) : Flow::kMore;
    if (flow == Flow::kEnd && rows_ > 0 && !drop_remainder_) out.push_back(take_batch());
    if (flow == Flow::kEnd) return flow;
    for (const size_t end = out.size() + limit; out.size() < end;) {
      if (rows_ == sizes_[turn_]) {
        out.push_back(take_batch());
      } else if (rest_.count > 0) {
        batch_.push_back(rest_.take(std::min(rest_.count, sizes_[turn_] - rows_)));
        rows_ += batch_.back().count;
      } else if (input_.has_next()) {
        start_element(out);
      } else {
        break;
      }
    }
    return flow;
  }

  // An element that cannot be split becomes one error.
  void start_element(Recipes& out) {
    const Recipe next = input_.pop_held();
    Held& held = Held::of(next);
    if (held.outcome().error) {
      out.push_back(hold(held.outcome()));
      return;
    }
    try {
      rest_ = {share(held), 0, count_rows(spec_of(held.outcome().values))};
    } catch (const Error&) {
      out.push_back(hold({{}, capture_error(form_.node().label(), held.describe())}));
    }
  }

  Recipe take_batch() {
    rows_ = 0;
    turn_ = (turn_ + 1) % sizes_.size();
    return form_.make(std::exchange(batch_, {}));
  }

  void save_state(RecipeWriter& out) const override {
    out.count(turn_);
    out.count(rows_);
    write_pieces(batch_, out);
    out.flag(rest_.count > 0);
    if (rest_.count > 0) rest_.write(out);
    input_.save(out);
  }
  void restore_state(RecipeReader& in) override {
    turn_ = in.index(std::ssize(sizes_));
    rows_ = std::min(in.index(), sizes_[turn_]);
    batch_ = read_pieces(in, form_.node().input());
    if (rows_in_stored_pieces(batch_) != rows_) damaged("an unfinished batch does not add up");
    if (in.flag()) rest_ = RowSpan::read(in, form_.node().input());
    if (rest_.count == RowSpan::kWhole) damaged("the rest of a batch has no size");
    input_.restore(in);
  }

  const RebatchForm& form_;
  ComputedInput input_;
  std::vector<int64_t> sizes_;
  bool drop_remainder_;
  size_t turn_ = 0;
  RowSpans batch_;
  int64_t rows_ = 0;  // In `batch_`.
  RowSpan rest_{.element = {}, .count = 0};
};

class RebatchStage final : public Stage, public MakesBatches {
 public:
  RebatchStage(StagePtr source, std::vector<Count> sizes, bool drop_remainder)
      : Stage("rebatch", Role::kBarrier, {std::move(source)}),
        sizes_(std::move(sizes)),
        drop_remainder_(drop_remainder) {
    std::vector<int64_t> known;
    for (const Count& size : sizes_) {
      use_scope(size.scope());
      if (const std::optional<int64_t> value = size.constant()) known.push_back(*value);
    }
    const int64_t rows = count_rows(spec_);
    int64_t leading = Shape::kUnknown;
    if (known.size() == sizes_.size()) {
      check_rebatch_sizes(known);
      const bool all_full = drop_remainder || (rows >= 0 && known[0] > 0 && rows % known[0] == 0);
      if (all_full && std::ranges::count(known, known[0]) == std::ssize(known)) leading = known[0];
    }
    for (TensorSpec& component : spec_) {
      if (component.shape.has_rank()) component.shape[0] = leading;
    }
    cardinality_ = kUnknownCardinality;
    make_groups(traits_, 1);
  }

  std::string arguments() const override {
    return text("[{}]{}", join(sizes_), drop_remainder_ ? ", drop_remainder" : "");
  }
  bool drops_elements() const override { return true; }

  std::vector<int64_t> batch_sizes() const override {
    std::vector<int64_t> sizes;
    for (const Count& size : sizes_) {
      const std::optional<int64_t> value = size.constant();
      if (!value) return {};
      sizes.push_back(*value);
    }
    return sizes;
  }
  StagePtr resized(StagePtr input, std::span<const int64_t> sizes) const override {
    return rebatch(std::move(input), {sizes.begin(), sizes.end()}, drop_remainder_);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    std::vector<int64_t> sizes;
    sizes.reserve(sizes_.size());
    for (const Count& size : sizes_) sizes.push_back(size.get(context));
    check_rebatch_sizes(sizes);
    return std::make_unique<RebatchCursor>(node, context, std::move(sizes), drop_remainder_);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    RowSpans pieces = read_pieces(in, node.input());
    require_stored_rows(node, rows_in_stored_pieces(pieces));
    return node.state<RebatchForm>().make(std::move(pieces));
  }

  void write(PlanWriter& out) const override {
    out.count(sizes_.size());
    for (const Count& size : sizes_) size.write(out);
    out.flag(drop_remainder_);
  }

 private:
  std::vector<Count> sizes_;
  bool drop_remainder_;
};

const bool kRebatchStageRegistered = register_stage("rebatch", [](PlanReader& in) {
  std::vector<Count> sizes;
  for (size_t left = in.length(); left > 0; --left) sizes.push_back(Count::read(in));
  return rebatch(in.input(), std::move(sizes), in.flag());
});

}  // namespace

StagePtr rebatch(StagePtr input, std::vector<Count> batch_sizes, bool drop_remainder) {
  return make_stage<RebatchStage>("rebatch", std::move(input), std::move(batch_sizes),
                                  drop_remainder);
}

}  // namespace feedline::stages
