#include "stages/picker.h"

#include <algorithm>
#include <optional>

#include "base/tensors.h"
#include "kernels/chain.h"
#include "plan/held.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/weights.h"

namespace feedline::stages {
namespace {

// Turns random bits into an index, with the odds of some weights. Whole numbers keep it exact.
class WeightTable {
 public:
  void assign(std::span<const double> weights) {
    constexpr double kLargest = 0x1p40;
    const double largest = std::ranges::max(weights);
    if (largest == 0) invalid("the weights are all zero");
    ends_.clear();
    uint64_t total = 0;
    for (const double weight : weights) {
      if (weight > 0) total += std::max<uint64_t>(std::llround(weight / largest * kLargest), 1);
      ends_.push_back(total);
    }
  }

  uint64_t total() const { return ends_.back(); }
  uint64_t share_of(size_t index) const {
    return ends_[index] - (index > 0 ? ends_[index - 1] : 0);
  }

  // A binary search with no branch to mispredict.
  int32_t index_for(uint64_t bits) const {
    const uint64_t point = below(total(), bits);
    size_t first = 0;
    for (size_t size = ends_.size(); size > 1; size -= size / 2) {
      first += static_cast<size_t>(ends_[first + (size / 2) - 1] <= point) * (size / 2);
    }
    return static_cast<int32_t>(first);
  }

 private:
  std::vector<uint64_t> ends_;
};

// Inputs that have ended stay in the table until they are half of its weight. So most picks are of
// use whatever the weights, and many inputs do not take quadratic time.
class WeightedPicker final : public Picker {
 public:
  WeightedPicker(std::span<const double> weights, uint64_t key)
      : weights_(weights), stream_{.key = key}, standings_(weights.size(), Standing::kLive) {
    build_table();
  }

  Flow pick(size_t limit, Picks& picks, RecipeQueue& /*errors*/) override {
    words_.resize(limit);
    stream_.fill(words_, drawn_);
    drawn_ += limit;
    for (const uint64_t word : words_) picks.push_back(table_.index_for(word));
    return Flow::kMore;
  }

  bool retire(size_t input, size_t unused) override {
    standings_[input] = Standing::kEnded;
    ended_share_ += table_.share_of(input);
    if (2 * ended_share_ < table_.total()) return false;
    std::ranges::replace(standings_, Standing::kEnded, Standing::kRemoved);
    build_table();
    drawn_ -= unused;
    return true;
  }

  void save(RecipeWriter& out) const override {
    out.count(drawn_);
    for (const Standing standing : standings_) out.count(static_cast<uint64_t>(standing));
  }
  void restore(RecipeReader& in) override {
    drawn_ = in.count();
    for (Standing& standing : standings_) standing = static_cast<Standing>(in.index(3));
    build_table();
  }

 private:
  // The numbers are part of the state format.
  enum class Standing : uint8_t { kLive = 0, kEnded = 1, kRemoved = 2 };

  void build_table() {
    std::vector<double> kept(weights_.size());
    for (size_t i = 0; i < kept.size(); ++i) {
      if (standings_[i] != Standing::kRemoved) kept[i] = weights_[i];
    }
    table_.assign(kept);
    ended_share_ = 0;
    for (size_t i = 0; i < kept.size(); ++i) {
      if (standings_[i] == Standing::kEnded) ended_share_ += table_.share_of(i);
    }
  }

  std::span<const double> weights_;
  RandomStream stream_;
  std::vector<Standing> standings_;
  WeightTable table_;
  uint64_t ended_share_ = 0;
  uint64_t drawn_ = 0;
  std::vector<uint64_t> words_;
};

// Small values are far cheaper as one column. But a column that fails is computed again row by
// row, which user code must not be.
ReadAhead::Plan plan_for_guide(const Stage& guide) {
  constexpr size_t kLargestRow = 256;
  ReadAhead::Plan plan{.spec = &guide.spec(), .traits = guide.traits()};
  if (guide.spec()[0].shape.is_static() && static_byte_size(guide.spec()) <= kLargestRow &&
      !guide.traits().owes_user_code) {
    plan.layout = Chunk::Layout::kColumn;
  }
  return plan;
}

// With a key, its input gives weights. With none, it gives the picks themselves.
class ReadingPicker final : public Picker {
 public:
  ReadingPicker(Node& node, const Context& context, std::optional<uint64_t> key)
      : node_(node),
        ahead_(node.runtime().read_ahead(node, node.input().open(context),
                                         plan_for_guide(node.stage().input()))),
        choices_(std::ssize(node.inputs()) - 1),
        key_(key) {}

  Flow pick(size_t limit, Picks& picks, RecipeQueue& errors) override {
    if (!chunk_) {
      const Flow flow = ahead_->take(limit, chunk_);
      if (!chunk_) return flow;
      next_ = 0;
    }
    for (; limit > 0 && next_ < chunk_->computed; --limit, ++next_, ++position_) {
      try {
        picks.push_back(key_ ? drawn_by(next_value()) : named_by(next_value()));
      } catch (...) {
        picks.push_back(kFailed);
        errors.tail().push_back(hold({{}, capture_error(node_.label())}));
      }
    }
    if (next_ == chunk_->computed) chunk_.reset();
    return Flow::kMore;
  }

  void save(RecipeWriter& out) const override {
    out.count(position_);
    ahead_->save(out, chunk_ ? std::span(chunk_->recipes).subspan(next_) : std::span<Recipe>());
  }
  void restore(RecipeReader& in) override {
    position_ = in.index(INT64_MAX / 2);
    ahead_->restore(in, [&] { return in.recipes(node_.input()); });
  }

 private:
  Tensor next_value() const {
    if (chunk_->column) return chunk_->column.row(static_cast<int64_t>(next_));
    const Outcome& outcome = chunk_->outcomes[next_];
    if (outcome.error) std::rethrow_exception(outcome.error);
    return outcome.values[0];
  }

  int32_t named_by(const Tensor& choice) const {
    if (choice.shape().rank() != 0) invalid("a choice must be a scalar, got {}", choice.spec());
    const int64_t index = integer_at(choice);
    if (index < 0 || index >= choices_) {
      invalid("choice {} must be in [0, {}), got {}", position_, choices_, index);
    }
    return static_cast<int32_t>(index);
  }

  int32_t drawn_by(const Tensor& given) {
    if (given.shape() != Shape{choices_}) {
      invalid("{} datasets need as many weights, got {}", choices_, given.spec());
    }
    if (!last_weights_ || given != last_weights_) {
      const Tensor weights = cast_tensor(given, DType::kFloat64);
      check_weights(weights.values<double>(), "weights");
      table_.assign(weights.values<double>());
      last_weights_ = given;
    }
    uint64_t word = 0;
    RandomStream{.key = key_.value_or(0)}.fill({&word, 1}, position_);
    return table_.index_for(word);
  }

  Node& node_;
  std::unique_ptr<ReadAhead> ahead_;
  ChunkPtr chunk_;
  size_t next_ = 0;
  int64_t choices_;
  std::optional<uint64_t> key_;
  int64_t position_ = 0;
  Tensor last_weights_;  // Those of the table.
  WeightTable table_;
};

}  // namespace

PickerPtr weighted_picker(std::span<const double> weights, uint64_t key) {
  return std::make_unique<WeightedPicker>(weights, key);
}

PickerPtr varying_picker(Node& node, const Context& context, uint64_t key) {
  return std::make_unique<ReadingPicker>(node, context, key);
}

PickerPtr given_picker(Node& node, const Context& context) {
  return std::make_unique<ReadingPicker>(node, context, std::nullopt);
}

}  // namespace feedline::stages
