#include <algorithm>
#include <array>

#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/drawn_order.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class ShuffleCursor final : public Cursor {
 public:
  ShuffleCursor(Node& node, const Context& context, size_t capacity, uint64_t key)
      : node_(node),
        runtime_(node.runtime()),
        input_(node.input().open(context)),
        capacity_(capacity),
        stream_{.key = key} {
    constexpr size_t kLargestGuess = size_t{1} << 14;
    const int64_t length = node.stage().cardinality();
    const size_t most =
        is_finite(length) ? std::min<size_t>(length, 64 * kLargestGuess) : kLargestGuess;
    expected_size_ = std::min(capacity, most);
  }

 private:
  // The buffer fills to one short of its capacity. Then each arrival competes for the way out.
  Flow advance(Recipes& out, size_t limit) override {
    if (draining_) {
      for (; limit > 0 && !buffer_.empty(); --limit) {
        std::swap(buffer_[choose(buffer_.size())], buffer_.back());
        out.push_back(std::move(buffer_.back()));
        buffer_.pop_back();
      }
      return buffer_.empty() ? Flow::kEnd : Flow::kMore;
    }
    Flow flow{};
    if (buffer_.size() + 1 < capacity_) {
      buffer_.reserve(expected_size_);
      size_t outside_budget = 0;  // The user sized this buffer.
      flow = runtime_.pull_into_buffer(*input_, buffer_, capacity_ - 1 - buffer_.size(),
                                       outside_budget);
    } else {
      const size_t before = out.size();
      flow = input_->pull(out, limit);
      for (size_t i = before; i < out.size(); ++i) {
        const size_t chosen = choose(capacity_);
        if (chosen < buffer_.size()) std::swap(buffer_[chosen], out[i]);
      }
    }
    draining_ = flow == Flow::kEnd;
    return draining_ ? Flow::kMore : flow;
  }

  size_t choose(size_t count) {
    if (drawn_ % words_.size() == 0) stream_.fill(words_, drawn_);
    return below(count, words_[drawn_++ % words_.size()]);
  }

  void save_state(RecipeWriter& out) const override {
    out.count(drawn_);
    out.recipes(buffer_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    drawn_ = in.count();
    stream_.fill(words_, drawn_ - (drawn_ % words_.size()));
    buffer_ = in.recipes(node_);
    input_->restore(in);
  }

  const Node& node_;
  Runtime& runtime_;
  CursorPtr input_;
  size_t capacity_;
  size_t expected_size_;
  RandomStream stream_;
  std::array<uint64_t, 32> words_{};
  uint64_t drawn_ = 0;
  Recipes buffer_;
  bool draining_ = false;
};

class ShuffleStage final : public Stage, public DrawnOrder {
 public:
  ShuffleStage(StagePtr source, Count buffer_size, std::optional<int64_t> seed, bool reshuffle)
      : Stage("shuffle", Role::kOrder, {std::move(source)}),
        DrawnOrder(seed, reshuffle),
        buffer_size_(std::move(buffer_size)) {
    use_scope(buffer_size_.scope());
    if (buffer_size_.constant()) capacity(Context());
    traits_.indexable = false;
    make_random(/*lacks_seed=*/!seed);
  }

  std::string arguments() const override {
    const std::string rest = order_arguments();
    return text("{}{}{}", buffer_size_, rest.empty() ? "" : ", ", rest);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ShuffleCursor>(node, context, capacity(context), key(node, context));
  }

  void write(PlanWriter& out) const override {
    buffer_size_.write(out);
    write_order(out);
  }

 private:
  size_t capacity(const Context& context) const {
    const int64_t size = buffer_size_.get(context);
    if (size != kUnknownCardinality) return at_least(1, size, "buffer_size");
    if (cardinality_ == kInfiniteCardinality) invalid("an endless dataset does not fit a buffer");
    return SIZE_MAX;
  }

  Count buffer_size_;
};

const bool kShuffleStageRegistered = register_stage("shuffle", [](PlanReader& in) {
  const Count buffer_size = Count::read(in);
  const std::optional<int64_t> seed = in.optional();
  return shuffle(in.input(), buffer_size, seed, in.flag());
});

}  // namespace

StagePtr shuffle(StagePtr input, const Count& buffer_size, std::optional<int64_t> seed,
                 bool reshuffle) {
  return make_stage<ShuffleStage>("shuffle", std::move(input), buffer_size, seed, reshuffle);
}

}  // namespace feedline::stages
