#pragma once

#include <cstdint>
#include <span>

#include "base/slot.h"

namespace feedline {

// `count` items along the first axis of a tensor, from `first` on. `step` may be negative.
struct RaggedRun {
  const Tensor* source;
  int64_t first;
  int64_t count;
  int64_t step = 1;
};

// A view of a tensor with one ragged dimension: row i is values[splits[i]:splits[i + 1]].
class Ragged {
 public:
  // Throws unless the splits are an int64 vector that rises from 0 to the number of items. Both
  // tensors must outlive the view.
  Ragged(const Tensor& values, const Tensor& splits);

  const Tensor& values() const { return values_; }
  int64_t rows() const { return std::ssize(splits_) - 1; }
  RaggedRun row(int64_t i) const { return {&values_, splits_[i], splits_[i + 1] - splits_[i]}; }

  // The least shape that holds every row.
  Shape bounding_shape() const;

  // Cuts or pads each axis to fit `out`, which has one axis more than the values. `fill`
  // broadcasts to an item.
  void to_dense(const Tensor& fill, Tensor& out) const;

  // The coordinates of every value, as a sparse tensor has them.
  void write_indices(Slot& out) const;

 private:
  const Tensor& values_;
  std::span<const int64_t> splits_;
};

// Makes a row of each `runs_per_row` runs. Their sources have the dtype and item shape of `like`.
void join_ragged_runs(std::span<const RaggedRun> runs, size_t runs_per_row, const Tensor& like,
                      Slot& values, Slot& splits);

// These throw for a negative length, and for row ids that fall or lie outside [0, rows).
void row_splits_of_lengths(std::span<const int64_t> lengths, Slot& out);
void row_splits_of_ids(std::span<const int64_t> ids, int64_t rows, Slot& out);

}  // namespace feedline
