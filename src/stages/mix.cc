// sample_from_datasets and choose_from_datasets.

#include <algorithm>

#include "base/tensors.h"
#include "stages/common_spec.h"
#include "stages/drawn_order.h"
#include "stages/mix_cursor.h"
#include "stages/mixing.h"
#include "stages/stages.h"
#include "stages/weights.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kSampleKind = "sample_from_datasets";
constexpr std::string_view kChooseKind = "choose_from_datasets";

// If it is `guided`, its first input decides among the others.
class MixStage : public Stage {
 public:
  bool drops_elements() const override { return guided_; }

 protected:
  MixStage(std::string_view kind, std::vector<StagePtr> sources, bool guided, bool stop_on_empty)
      : Stage(kind, guided ? Role::kBarrier : Role::kOrder, std::move(sources)),
        guided_(guided),
        stop_on_empty_(stop_on_empty) {
    spec_ = common_spec(mixed());
    traits_.settle();
    for (const StagePtr& each : mixed()) {
      traits_.owes_work = traits_.owes_work || each->traits().owes_work;
      traits_.owes_user_code = traits_.owes_user_code || each->traits().owes_user_code;
      traits_.owes_io = traits_.owes_io || each->traits().owes_io;
    }
    const auto is_endless = [](const StagePtr& each) {
      return each->cardinality() == kInfiniteCardinality;
    };
    const bool lasts = stop_on_empty ? std::ranges::all_of(mixed(), is_endless)
                                     : std::ranges::any_of(mixed(), is_endless);
    const bool endless = lasts && (!guided || is_endless(inputs()[0]));
    cardinality_ = endless ? kInfiniteCardinality : kUnknownCardinality;
  }

  std::span<const StagePtr> mixed() const { return std::span(inputs()).subspan(guided_ ? 1 : 0); }
  CursorPtr open_with(PickerPtr picker, Node& node, const Context& context) const {
    return open_mix(node, context, guided_ ? 1 : 0, std::move(picker), stop_on_empty_);
  }
  std::string ending() const { return stop_on_empty_ ? "until one ends" : ""; }

  bool guided_;
  bool stop_on_empty_;
};

class SampleStage final : public MixStage, public DrawnOrder {
 public:
  // With no `weights`, the first input gives them.
  SampleStage(std::vector<StagePtr> sources, std::vector<double> weights, const MixOptions& options)
      : MixStage(kSampleKind, std::move(sources), weights.empty(), options.stop_on_empty),
        DrawnOrder(options.seed, options.rerandomize),
        weights_(std::move(weights)) {
    const Shape vector{std::ssize(mixed())};
    const ElementSpec& given = input().spec();
    if (guided_ && (given.size() != 1 || !is_numeric(given[0].dtype) ||
                    !given[0].shape.is_compatible_with(vector))) {
      fail(Code::kWrongType, "each element of weights must be numbers of shape {}, got {}", vector,
           describe(given));
    }
    if (!guided_ && weights_.size() != mixed().size()) damaged("a mix lacks weights");
    make_random(/*lacks_seed=*/!options.seed);
  }

  std::string arguments() const override {
    constexpr size_t kMostShown = 8;
    std::vector<std::string> parts = {"", order_arguments(), ending()};
    if (!guided_ && weights_.size() <= kMostShown) parts[0] = text("[{}]", join(weights_));
    std::erase(parts, "");
    return join(parts);
  }
  uint64_t content_hash() const override { return hash_bytes(join(weights_)); }

  CursorPtr open(Node& node, const Context& context) const override {
    return open_with(guided_ ? varying_picker(node, context, key(node, context))
                             : weighted_picker(weights_, key(node, context)),
                     node, context);
  }

  void write(PlanWriter& out) const override {
    write_weights(out, weights_);
    write_order(out);
    out.flag(stop_on_empty_);
  }

 private:
  std::vector<double> weights_;
};

class ChooseStage final : public MixStage {
 public:
  ChooseStage(std::vector<StagePtr> sources, bool stop_on_empty)
      : MixStage(kChooseKind, std::move(sources), /*guided=*/true, stop_on_empty) {
    const ElementSpec& given = input().spec();
    if (given.size() != 1 || !is_integer(given[0].dtype) || given[0].shape.rank() > 0) {
      fail(Code::kWrongType, "each choice must be an integer scalar, got {}", describe(given));
    }
  }

  std::string arguments() const override { return ending(); }

  CursorPtr open(Node& node, const Context& context) const override {
    return open_with(given_picker(node, context), node, context);
  }
  void write(PlanWriter& out) const override { out.flag(stop_on_empty_); }
};

StagePtr load_sample(PlanReader& in) {
  in.input();
  const std::vector<double> weights = read_weights(in);
  check_weights(weights, "weights");
  MixOptions options{.seed = in.optional()};
  options.rerandomize = in.flag();
  options.stop_on_empty = in.flag();
  return make_stage<SampleStage>(kSampleKind, in.inputs, weights, options);
}

const bool kMixStagesRegistered =
    register_stage(kSampleKind, load_sample) && register_stage(kChooseKind, [](PlanReader& in) {
      in.input();
      return make_stage<ChooseStage>(kChooseKind, in.inputs, in.flag());
    });

std::vector<StagePtr> guided_by(StagePtr guide, std::vector<StagePtr> inputs) {
  inputs.insert(inputs.begin(), std::move(guide));
  return inputs;
}

}  // namespace

// An input of weight zero is left out of the plan, so nothing can read it or wait for it.
StagePtr sample_from_datasets(const std::vector<StagePtr>& inputs, std::span<const double> weights,
                              const MixOptions& options) {
  in_context(kSampleKind, [&] {
    if (inputs.empty()) invalid("it needs at least one dataset");
    if (!weights.empty() && weights.size() != inputs.size()) {
      invalid("{} datasets need as many weights, got {}", inputs.size(), weights.size());
    }
    check_weights(weights, "weights");
  });
  std::vector<StagePtr> kept;
  std::vector<double> positive;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!weights.empty() && weights[i] == 0) continue;
    kept.push_back(inputs[i]);
    positive.push_back(weights.empty() ? 1 : weights[i]);
  }
  if (kept.empty()) return take(inputs[0], 0);
  if (kept.size() == 1) return kept[0];
  return with_own_draws(make_stage<SampleStage>(kSampleKind, kept, positive, options));
}

StagePtr sample_from_datasets(const std::vector<StagePtr>& inputs, StagePtr weights,
                              const MixOptions& options) {
  return with_own_draws(make_stage<SampleStage>(kSampleKind, guided_by(std::move(weights), inputs),
                                                std::vector<double>(), options));
}

StagePtr choose_from_datasets(const std::vector<StagePtr>& inputs, StagePtr choices,
                              bool stop_on_empty) {
  return make_stage<ChooseStage>(kChooseKind, guided_by(std::move(choices), inputs), stop_on_empty);
}

}  // namespace feedline::stages
