#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fork.h"
#include "plan/stage.h"
#include "stages/count.h"

// What the stages that draw an order have in common, for those that must know whether one lasts.
namespace feedline::stages {

// "seed=1, fixed", for Stage::arguments().
std::string seed_arguments(std::optional<int64_t> seed, bool reshuffle);

// The key of a stage that decides an order.
uint64_t order_key(const Node& node, const Context& context, std::optional<int64_t> seed,
                   bool reshuffle);

class DrawnOrder {
 public:
  DrawnOrder(std::optional<int64_t> seed, bool redraws) : seed_(seed), redraws_(redraws) {}
  virtual ~DrawnOrder() = default;

  // Null for any other stage.
  static const DrawnOrder* of(const Stage& stage) {
    return dynamic_cast<const DrawnOrder*>(&stage);
  }

  // Whether every epoch and repeat has another order.
  bool redraws() const { return redraws_; }
  // Whether every process has the same one.
  bool is_pinned() const { return seed_ && !redraws_; }

 protected:
  std::string order_arguments() const { return seed_arguments(seed_, redraws_); }
  uint64_t key(const Node& node, const Context& context) const {
    return order_key(node, context, seed_, redraws_);
  }
  void write_order(PlanWriter& out) const {
    out.optional(seed_);
    out.flag(redraws_);
  }

 private:
  friend StagePtr with_own_draws(StagePtr stage);
  friend std::optional<std::string> note_cut(const StagePtr& cut);

  // A take or skip that was made of this order.
  struct Cut {
    std::weak_ptr<const Stage> stage;
    bool is_take;
    double count;
    int64_t length;  // The cardinality of its input.
    std::vector<std::weak_ptr<const Stage>> takes_above{};
    std::vector<std::weak_ptr<const Stage>> skips_above{};
  };

  std::optional<int64_t> seed_;
  bool redraws_;
  // These serve one warning, and change no element.
  mutable ForkSafeMutex mutex_;
  mutable std::deque<Cut> cuts_;
  mutable bool has_warned_ = false;
};

// For a new stage with a drawn order. One that is fixed and has no seed ignores its place in the
// plan, so under a global seed all such would draw alike. This tells them apart by when they were
// built.
StagePtr with_own_draws(StagePtr stage);

// For each take and skip that a user makes. If it and an earlier one look like a training and a
// validation set, and their input reshuffles, this gives a warning for the user, once.
std::optional<std::string> note_cut(const StagePtr& cut);

}  // namespace feedline::stages
