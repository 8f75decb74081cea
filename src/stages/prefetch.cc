// prefetch has no cursor: whatever computes its elements reads ahead, and heeds its traits.

#include "stages/stages.h"

namespace feedline::stages {
namespace {

class PrefetchStage final : public Stage {
 public:
  PrefetchStage(StagePtr source, int64_t buffer_size)
      : Stage("prefetch", Role::kHint, {std::move(source)}), buffer_size_(buffer_size) {
    if (buffer_size != kAutotune) at_least(0, buffer_size, "buffer_size");
    traits_.allow_ahead(buffer_size);
    traits_.prefetch = std::max(traits_.prefetch, buffer_size);
  }

  std::string arguments() const override {
    return buffer_size_ == kAutotune ? "AUTOTUNE" : std::to_string(buffer_size_);
  }

  void write(PlanWriter& out) const override { out.integer(buffer_size_); }

 private:
  int64_t buffer_size_;
};

const bool kPrefetchStageRegistered =
    register_stage("prefetch", [](PlanReader& in) { return prefetch(in.input(), in.integer()); });

}  // namespace

StagePtr prefetch(StagePtr input, int64_t buffer_size) {
  return make_stage<PrefetchStage>("prefetch", std::move(input), buffer_size);
}

}  // namespace feedline::stages
