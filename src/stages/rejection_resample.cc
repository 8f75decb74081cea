// Keeps an element of class c with odds in proportion to target[c] / initial[c].

#include <algorithm>

#include "base/tensors.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/count.h"
#include "stages/drawn_order.h"
#include "stages/mixing.h"
#include "stages/weights.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kResampleKind = "rejection_resample";

class ResampleCursor final : public Cursor {
 public:
  ResampleCursor(Node& node, const Context& context, const std::vector<double>& target,
                 const std::vector<double>& initial, uint64_t key)
      : node_(node),
        input_(open_forced(node, context)),
        target_(target),
        estimates_(initial.empty()),
        amounts_(estimates_ ? std::vector(target.size(), kPriorCount) : initial),
        stream_{.key = key} {}

 private:
  // What each class is taken to have had before the first element.
  static constexpr double kPriorCount = 10;

  Flow advance(Recipes& out, size_t limit) override {
    pulled_.clear();
    const Flow flow = input_->pull(pulled_, limit);
    words_.resize(pulled_.size());
    stream_.fill(words_, position_);
    for (size_t i = 0; i < pulled_.size(); ++i, ++position_) {
      // Counts only grow, so a peak that is a little old still bounds every ratio.
      if (position_ % target_.size() == 0) find_peak();
      const Outcome& outcome = Held::of(pulled_[i]).outcome();
      try {
        if (outcome.error) std::rethrow_exception(outcome.error);
        if (accepts(class_of(outcome.values[0]), words_[i])) out.push_back(std::move(pulled_[i]));
      } catch (...) {
        out.push_back(hold({{}, capture_error(node_.label())}));
      }
    }
    return flow;
  }

  size_t class_of(const Tensor& given) const {
    if (given.shape().rank() != 0) invalid("a class must be a scalar, got {}", given.spec());
    const int64_t number = integer_at(given);
    if (number < 0 || number >= std::ssize(target_)) {
      invalid("a class must be in [0, {}), got {} for element {}", target_.size(), number,
              position_);
    }
    return number;
  }

  bool accepts(size_t number, uint64_t word) {
    const bool accepted = static_cast<double>(word >> 11) * 0x1p-53 * peak_ < ratio_of(number);
    if (estimates_) ++amounts_[number];
    return accepted;
  }

  double ratio_of(size_t number) const {
    return target_[number] > 0 ? target_[number] / amounts_[number] : 0;
  }
  void find_peak() {
    peak_ = 0;
    for (size_t i = 0; i < target_.size(); ++i) peak_ = std::max(peak_, ratio_of(i));
  }

  void save_state(RecipeWriter& out) const override {
    out.count(position_);
    out.word(std::bit_cast<uint64_t>(peak_));
    if (estimates_) {
      for (const double count : amounts_) out.count(static_cast<uint64_t>(count));
    }
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    position_ = in.index();
    peak_ = std::bit_cast<double>(in.word());
    if (estimates_) {
      for (double& count : amounts_) count = static_cast<double>(in.index(int64_t{1} << 53));
    }
    input_->restore(in);
  }

  Node& node_;
  CursorPtr input_;
  const std::vector<double>& target_;
  bool estimates_;
  std::vector<double> amounts_;  // Of each class in the input: as given, or as counted.
  RandomStream stream_;
  uint64_t position_ = 0;
  double peak_ = 0;  // No class has a larger ratio_of().
  Recipes pulled_;
  std::vector<uint64_t> words_;
};

class ResampleStage final : public Stage {
 public:
  ResampleStage(StagePtr source, std::vector<double> target, std::vector<double> initial,
                std::optional<int64_t> seed)
      : Stage(kResampleKind, Role::kBarrier, {std::move(source)}),
        target_(std::move(target)),
        initial_(std::move(initial)),
        seed_(seed) {
    if (spec_.empty() || !is_integer(spec_[0].dtype) || spec_[0].shape.rank() > 0) {
      fail(Code::kWrongType, "a class must be an integer scalar, got {}",
           spec_.empty() ? "nothing" : spec_[0].to_string());
    }
    check_distributions();
    cardinality_ = kUnknownCardinality;
    traits_.settle();
    make_random(/*lacks_seed=*/!seed);
  }

  std::string arguments() const override { return seed_arguments(seed_, true); }
  uint64_t content_hash() const override {
    return hash_bytes(text("{}; {}", join(target_), join(initial_)));
  }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ResampleCursor>(node, context, target_, initial_,
                                            order_key(node, context, seed_, true));
  }

  void write(PlanWriter& out) const override {
    write_weights(out, target_);
    write_weights(out, initial_);
    out.optional(seed_);
  }

 private:
  void check_distributions() const {
    check_weights(target_, "target_dist");
    check_weights(initial_, "initial_dist");
    if (target_.empty() || std::ranges::max(target_) == 0) invalid("target_dist wants no class");
    if (!initial_.empty() && initial_.size() != target_.size()) {
      invalid("target_dist has {} classes, and initial_dist has {}", target_.size(),
              initial_.size());
    }
    for (size_t i = 0; i < initial_.size(); ++i) {
      if (target_[i] > 0 && !std::isfinite(target_[i] / initial_[i])) {
        invalid("target_dist wants class {}, of which initial_dist has none", i);
      }
    }
  }

  std::vector<double> target_;
  std::vector<double> initial_;
  std::optional<int64_t> seed_;
};

const bool kResampleStageRegistered = register_stage(kResampleKind, [](PlanReader& in) {
  const std::vector<double> target = read_weights(in);
  const std::vector<double> initial = read_weights(in);
  return make_stage<ResampleStage>(kResampleKind, in.input(), target, initial, in.optional());
});

}  // namespace

StagePtr rejection_resample(StagePtr input, const std::vector<double>& target,
                            const std::vector<double>& initial, std::optional<int64_t> seed) {
  StagePtr resampled = make_stage<ResampleStage>(kResampleKind, input, target, initial, seed);
  // With nothing to reject, it keeps its length.
  return target == initial ? std::move(input) : std::move(resampled);
}

}  // namespace feedline::stages
