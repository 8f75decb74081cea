#include "kernels/feature_rows.h"

#include <algorithm>

#include "base/fail.h"
#include "kernels/copy.h"

namespace feedline {

void FeatureRows::reset(DType dtype, bool has_axis) {
  rows_.clear();
  dtype_ = dtype;
  has_axis_ = has_axis;
  at_ = kNoRow;
}

void FeatureRows::add(const Bytes& record, std::string_view feature) {
  at_ = rows_.size();
  rows_.push_back({&record, example::List::of_feature(dtype_, feature)});
  at_ = kNoRow;
}

void FeatureRows::add_missing() { rows_.push_back({nullptr, example::List(dtype_, {})}); }

template <class Visit>
void FeatureRows::for_each_row(const Visit& visit) {
  for (at_ = 0; at_ < rows_.size(); ++at_) visit(rows_[at_], at_);
  at_ = kNoRow;
}

size_t FeatureRows::measure() {
  size_t largest = 0;
  for_each_row([&](Row& row, size_t) { largest = std::max(largest, row.size = row.list.size()); });
  return largest;
}

Shape FeatureRows::with_row_axis(const Shape& shape) const {
  return has_axis_ ? shape.with_inserted(0, std::ssize(rows_)) : shape;
}

void FeatureRows::write_fixed(const Shape& shape, const Tensor* fallback, Slot& out) {
  const auto size = static_cast<size_t>(shape.num_elements());
  const auto require_size = [&](size_t actual) {
    if (actual != size) invalid("it has {} values, but shape {} needs {}", actual, shape, size);
  };
  // Many empty steps must not be given room for a large shape each.
  for_each_row([&](const Row& row, size_t) {
    if (row.record && row.list.size_bound() < size) require_size(row.list.size());
  });
  Tensor& values = has_axis_ ? out.allocate(dtype_, with_row_axis(shape))  //
                             : out.allocate(dtype_, shape);
  for_each_row([&](const Row& row, size_t i) {
    if (row.record) {
      require_size(row.list.read(*row.record, values, i * size, size));
    } else {
      copy_values(dtype_, values.mutable_data() + (i * fallback->byte_size()), fallback->data(),
                  fallback->size());
    }
  });
}

void FeatureRows::write_padded(const Shape& item, const Tensor& padding, Slot& out) {
  const auto item_size = static_cast<size_t>(item.num_elements());
  const size_t width = measure();
  bool is_ragged = false;
  for_each_row([&](const Row& row, size_t) {
    if (row.size % item_size != 0) {
      invalid("it has {} values, which do not make whole items of shape {}", row.size, item);
    }
    is_ragged = is_ragged || row.size < width;
  });
  const auto items = static_cast<int64_t>(width / item_size);
  Tensor& values = out.allocate(dtype_, with_row_axis(item.with_inserted(0, items)));
  if (is_ragged) fill_repeating(padding, values);
  for_each_row([&](const Row& row, size_t i) {
    if (row.record) row.list.read(*row.record, values, i * width, row.size);
  });
}

void FeatureRows::write_sparse(Slot& indices, Slot& values, Slot& dense_shape) {
  const Shape shape = with_row_axis({static_cast<int64_t>(measure())});
  std::ranges::copy(shape,
                    dense_shape.allocate(DType::kInt64, {shape.rank()}).mutable_data<int64_t>());
  int64_t total = 0;
  for (const Row& row : rows_) total += static_cast<int64_t>(row.size);
  auto* index = indices.allocate(DType::kInt64, {total, shape.rank()}).mutable_data<int64_t>();
  Tensor& flat = values.allocate(dtype_, {total});
  size_t done = 0;
  for_each_row([&](const Row& row, size_t i) {
    if (row.record) done += row.list.read(*row.record, flat, done, row.size);
    for (size_t column = 0; column < row.size; ++column) {
      if (has_axis_) *index++ = static_cast<int64_t>(i);
      *index++ = static_cast<int64_t>(column);
    }
  });
}

}  // namespace feedline
