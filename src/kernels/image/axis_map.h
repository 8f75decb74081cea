#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace feedline::imaging {

// Where each position along one axis of a result comes from. It is a progression, and becomes a
// table only when positions are picked one by one.
class AxisMap {
 public:
  // Stands for padding. A sum of offsets that includes it is negative, and no other sum is.
  static constexpr int64_t kOutside = INT64_MIN / 64;

  // Position i comes from i * step.
  void reset(int64_t size, int64_t step) {
    table_.clear();
    size_ = size;
    first_ = 0;
    step_ = step;
  }

  int64_t size() const { return size_; }

  int64_t operator[](int64_t i) const {
    const int64_t at = first_ + (i * step_);
    return table_.empty() ? at : table_[at];
  }

  // Whether it is known to advance by `step` from each position to the next.
  bool advances_by(int64_t step) const { return table_.empty() && (size_ == 1 || step_ == step); }

  // Keeps `count` positions, `step` apart.
  void stride(int64_t first, int64_t count, int64_t step) {
    first_ += first * step_;
    step_ *= count > 1 ? step : 1;
    size_ = count;
  }

  // Keeps these positions, which may repeat or be kOutside.
  void pick(std::span<const int64_t> positions) {
    spare_.resize(positions.size());
    for (size_t i = 0; i < positions.size(); ++i) {
      spare_[i] = positions[i] < 0 ? kOutside : (*this)[positions[i]];
    }
    reset(std::ssize(positions), 1);
    table_.swap(spare_);
  }

 private:
  std::vector<int64_t> table_;
  std::vector<int64_t> spare_;
  int64_t size_ = 0;
  int64_t first_ = 0;
  int64_t step_ = 0;
};

}  // namespace feedline::imaging
