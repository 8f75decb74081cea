#include "kernels/ragged.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/shapes.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

int64_t ragged_item_size(const Tensor& values) { return values.shape().without(0).num_elements(); }

std::span<int64_t> allocate_row_splits(int64_t rows, Slot& out) {
  const std::span splits =
      out.allocate(DType::kInt64, {add_dims(rows, 1)}).mutable_values<int64_t>();
  splits[0] = 0;
  return splits;
}

}  // namespace

Ragged::Ragged(const Tensor& values, const Tensor& splits)
    : values_(values), splits_(splits.values<int64_t>()) {
  if (values.shape().rank() == 0) invalid("the values of a ragged tensor cannot be a scalar");
  if (splits.shape().rank() != 1 || splits_.empty()) {
    invalid("row_splits must be a vector that is not empty, got shape {}", splits.shape());
  }
  if (splits_[0] != 0) invalid("row_splits must start with 0, got {}", splits_[0]);
  if (const auto fall = std::ranges::is_sorted_until(splits_); fall != splits_.end()) {
    invalid("row_splits must not fall, got {} after {}", fall[0], fall[-1]);
  }
  if (splits_.back() != values.shape()[0]) {
    invalid("the rows have {} values in all, but there are {}", splits_.back(), values.shape()[0]);
  }
}

Shape Ragged::bounding_shape() const {
  Shape shape = values_.shape().with_inserted(0, rows());
  shape[1] = 0;
  for (int64_t i = 0; i < rows(); ++i) shape[1] = std::max(shape[1], row(i).count);
  return shape;
}

void Ragged::to_dense(const Tensor& fill, Tensor& out) const {
  const Shape item = values_.shape().without(0);
  const Shape padded_item = out.shape().without(0).without(0);
  if (broadcast_shapes(fill.shape(), padded_item) != padded_item) {
    invalid("default_value of shape {} does not fit items of shape {}", fill.shape(), padded_item);
  }
  if (out.size() == 0) return;
  if (fill.size() == 1) {
    fill_repeating(fill, out);
  } else {
    broadcast_into(fill, out);
  }
  if (values_.size() == 0) return;

  Shape box = values_.shape();
  for (int axis = 0; axis < item.rank(); ++axis) {
    box[axis + 1] = std::min(item[axis], padded_item[axis]);
  }
  Strides from = Strides::row_major(values_.shape());
  Strides to = Strides::row_major(out.shape().without(0));
  const size_t width = size_of(out.dtype());
  const bool is_contiguous = item == padded_item;
  for (int64_t i = 0; i < std::min(rows(), out.shape()[0]); ++i) {
    box[0] = std::min(row(i).count, out.shape()[1]);
    from.offset = row(i).first * from.steps[0];
    to.offset = i * out.shape()[1] * to.steps[0];
    if (is_contiguous) {
      copy_values(out.dtype(), out.mutable_data() + (to.offset * width),
                  values_.data() + (from.offset * width), box[0] * from.steps[0]);
    } else {
      copy_box(box, values_, from, out, to);
    }
  }
}

void Ragged::write_indices(Slot& out) const {
  const Shape item = values_.shape().without(0);
  const int64_t item_size = item.num_elements();
  auto* next =
      out.allocate(DType::kInt64, {values_.size(), item.rank() + 2}).mutable_data<int64_t>();
  for (int64_t i = 0; i < rows(); ++i) {
    for (int64_t position = 0; position < row(i).count * item_size; ++position) {
      int64_t rest = position;
      for (int axis = item.rank() - 1; axis >= 0; rest /= item[axis--]) {
        next[axis + 2] = rest % item[axis];
      }
      next[0] = i;
      next[1] = rest;
      next += item.rank() + 2;
    }
  }
}

void join_ragged_runs(std::span<const RaggedRun> runs, size_t runs_per_row, const Tensor& like,
                      Slot& values, Slot& splits) {
  const std::span<int64_t> ends =
      allocate_row_splits(static_cast<int64_t>(runs.size() / runs_per_row), splits).subspan(1);
  Shape shape = like.shape();
  shape[0] = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    ends[i / runs_per_row] = shape[0] = add_dims(shape[0], runs[i].count);
  }
  Tensor& out = values.allocate(like.dtype(), shape);
  if (out.size() == 0) return;
  const int64_t item_size = ragged_item_size(like);
  const auto item_bytes = item_size * static_cast<int64_t>(size_of(like.dtype()));
  std::byte* next = out.mutable_data();
  for (const RaggedRun& run : runs) {
    const int64_t at_once = run.step == 1 ? run.count : 1;
    for (int64_t i = 0; i < run.count; i += at_once, next += at_once * item_bytes) {
      const std::byte* first = run.source->data() + ((run.first + (i * run.step)) * item_bytes);
      copy_values(like.dtype(), next, first, at_once * item_size);
    }
  }
}

void row_splits_of_lengths(std::span<const int64_t> lengths, Slot& out) {
  const std::span<int64_t> splits = allocate_row_splits(std::ssize(lengths), out);
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 0) invalid("row {} has the negative length {}", i, lengths[i]);
    splits[i + 1] = add_dims(splits[i], lengths[i]);
  }
}

void row_splits_of_ids(std::span<const int64_t> ids, int64_t rows, Slot& out) {
  if (rows < 0) invalid("nrows must not be negative, got {}", rows);
  if (const auto fall = std::ranges::is_sorted_until(ids); fall != ids.end()) {
    invalid("value_rowids must not fall, got {} after {}", fall[0], fall[-1]);
  }
  if (!ids.empty() && (ids.front() < 0 || ids.back() >= rows)) {
    invalid("value_rowids go from {} to {}, but there are {} rows", ids.front(), ids.back(), rows);
  }
  const std::span<int64_t> splits = allocate_row_splits(rows, out);
  std::ranges::fill(splits, 0);
  for (const int64_t id : ids) ++splits[id + 1];
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
}

}  // namespace feedline
