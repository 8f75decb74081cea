#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/slot.h"
#include "io/example.h"

namespace feedline {

// The values of one feature, in rows, on their way into tensors. The rows are the records of a
// batch or the steps of a feature list; a lone record is one row with no axis of its own.
class FeatureRows {
 public:
  void reset(DType dtype, bool has_axis);

  // `record` holds the Feature, and must outlive the writing.
  void add(const Bytes& record, std::string_view feature);
  void add_missing();

  // Each row has `shape`. A missing one gets `fallback`, which has as many values.
  void write_fixed(const Shape& shape, const Tensor* fallback, Slot& out);
  // Each row has any number of `item`, and is padded with a scalar to the longest.
  void write_padded(const Shape& item, const Tensor& padding, Slot& out);
  void write_sparse(Slot& indices, Slot& values, Slot& dense_shape);

  // After one of the above has thrown: the row at fault, if one was.
  std::optional<size_t> faulty_row() const {
    return has_axis_ && at_ != kNoRow ? std::optional(at_) : std::nullopt;
  }

 private:
  static constexpr size_t kNoRow = SIZE_MAX;

  struct Row {
    const Bytes* record;  // Null if it is missing.
    example::List list;
    size_t size = 0;  // Once it is measured.
  };

  template <class Visit>
  void for_each_row(const Visit& visit);
  // Returns the largest size.
  size_t measure();
  Shape with_row_axis(const Shape& shape) const;

  std::vector<Row> rows_;
  DType dtype_ = DType::kInt64;
  bool has_axis_ = false;
  size_t at_ = kNoRow;
};

}  // namespace feedline
