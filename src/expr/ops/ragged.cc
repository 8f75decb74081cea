// Ops that make ragged tensors, and turn them into other forms.

#include <algorithm>

#include "expr/ops/ragged_arguments.h"
#include "kernels/ragged_boxes.h"

namespace feedline {
namespace {

// These three take the values and what cuts them into rows, and give row splits that fit.

std::vector<ValueInfo> infer_from_row_splits(const OpUse& use) {
  return {RaggedInfo::of(use).outputs()[1]};
}

void from_row_splits(const Call& call) {
  ragged_input(call);
  call.output().assign(call.input(1));
}

std::vector<ValueInfo> infer_from_row_lengths(const OpUse& use) {
  require_int64(use.dtype(1), "row_lengths");
  return one_output(DType::kInt64, {add_dims(vector_length(use.shape(1), "row_lengths"), 1)});
}

void from_row_lengths(const Call& call) {
  vector_length(call.input(1).shape(), "row_lengths");
  row_splits_of_lengths(call.input(1).values<int64_t>(), call.output());
  [[maybe_unused]] const Ragged checked(call.input(0), call.output().value());
}

std::vector<ValueInfo> infer_from_value_rowids(const OpUse& use) {
  require_int64(use.dtype(1), "value_rowids");
  vector_length(use.shape(1), "value_rowids");
  if (use.inputs.size() == 2) return one_output(DType::kInt64, Shape::unknown(1));
  const IntList rows(use.input(2), "nrows");
  rows.require_size(1);
  return one_output(DType::kInt64,
                    {rows.is_known() ? add_dims(rows.to_shape()[0], 1) : Shape::kUnknown});
}

void from_value_rowids(const Call& call) {
  vector_length(call.input(1).shape(), "value_rowids");
  const std::span<const int64_t> ids = call.input(1).values<int64_t>();
  int64_t rows = ids.empty() || ids.back() < 0 ? 0 : add_dims(ids.back(), 1);
  if (call.num_inputs() > 2) {
    require_scalar(call.input(2).shape(), "nrows");
    rows = integer_at(call.input(2));
  }
  row_splits_of_ids(ids, rows, call.output());
  [[maybe_unused]] const Ragged checked(call.input(0), call.output().value());
}

// Takes two row splits, which must be equal, and gives them.
std::vector<ValueInfo> infer_same_rows(const OpUse& use) {
  for (size_t i = 0; i < 2; ++i) require_int64(use.dtype(i), "row_splits");
  const int64_t a = vector_length(use.shape(0), "row_splits");
  const int64_t b = vector_length(use.shape(1), "row_splits");
  if (a != b && std::min(a, b) != Shape::kUnknown) {
    invalid("the ragged tensors have {} and {} rows", a - 1, b - 1);
  }
  return one_output(DType::kInt64, {std::max(a, b)});
}

void require_same_rows(const Call& call) {
  const std::span<const int64_t> a = call.input(0).values<int64_t>();
  const std::span<const int64_t> b = call.input(1).values<int64_t>();
  if (a.size() != b.size()) {
    invalid("the ragged tensors have {} and {} rows", std::ssize(a) - 1, std::ssize(b) - 1);
  }
  if (const auto differing = std::ranges::mismatch(a, b).in1; differing != a.end()) {
    invalid("the ragged tensors differ in the length of row {}", differing - a.begin() - 1);
  }
  call.output().assign(call.input(0));
}

// `wanted` has -1 for each dimension that is to be that of `bounds`.
Shape dense_shape_of(const Shape& bounds, const IntList& wanted) {
  wanted.require_size(bounds.rank());
  Shape shape = Shape::unknown(std::max(bounds.rank(), wanted.size()));
  for (int axis = 0; axis < wanted.size(); ++axis) {
    const std::optional<int64_t> dim = wanted[axis];
    if (dim.value_or(0) < -1) invalid("a dimension must be -1 or more, got {}", wanted);
    shape[axis] = dim == -1 && bounds.has_rank() ? bounds[axis] : dim.value_or(Shape::kUnknown);
  }
  return shape;
}

std::vector<ValueInfo> infer_ragged_to_tensor(const OpUse& use) {
  const RaggedInfo ragged = RaggedInfo::of(use);
  if (use.dtype(2) != use.dtype(0)) {
    fail(Code::kWrongType, "default_value must be {}, got {}", use.dtype(0), use.dtype(2));
  }
  Shape shape = ragged.item.shape.with_inserted(0, Shape::kUnknown).with_inserted(0, ragged.rows);
  if (use.inputs.size() > 3) shape = dense_shape_of(shape, IntList(use.input(3), "shape"));
  return one_output(use.dtype(0), shape);
}

void ragged_to_tensor(const Call& call) {
  const Ragged ragged = ragged_input(call);
  Shape shape = ragged.bounding_shape();
  if (call.num_inputs() > 3) shape = dense_shape_of(shape, IntList(call.input(3), "shape"));
  ragged.to_dense(call.input(2), call.output().allocate(call.input(0).dtype(), shape));
}

int64_t ragged_rank_of(const OpUse& use) {
  const Shape item = RaggedInfo::of(use).item.shape;
  return item.has_rank() ? item.rank() + 2 : Shape::kUnknown;
}

void ragged_bounding_shape(const Call& call) {
  const Shape shape = ragged_input(call).bounding_shape();
  std::ranges::copy(shape,
                    call.output().allocate(DType::kInt64, {shape.rank()}).mutable_data<int64_t>());
}

void box_one_ragged_row(const Call& call) {
  const Tensor& row = call.input(0);
  if (row.shape().rank() == 0) invalid("a scalar cannot be a row of a ragged tensor");
  call.output().assign_scalar(box_ragged_row({&row, 0, row.shape()[0]}));
}

void box_each_ragged_row(const Call& call) {
  const Ragged ragged = ragged_input(call);
  auto* boxes = call.output().allocate(DType::kString, {ragged.rows()}).mutable_data<Bytes>();
  for (int64_t i = 0; i < ragged.rows(); ++i) boxes[i] = box_ragged_row(ragged.row(i));
}

// Attribute "item" is the shape of an item, if its rank is known.
TensorSpec unboxed_item(const OpUse& use) {
  const auto dims = use.attrs.find_as<std::vector<int64_t>>("item");
  return {use.attrs.get<DType>("dtype"), dims ? Shape(*dims) : Shape::unknown()};
}

std::vector<ValueInfo> infer_unbox_ragged(const OpUse& use) {
  if (use.dtype(0) != DType::kString) fail(Code::kWrongType, "boxes are strings");
  return RaggedInfo{unboxed_item(use), use.shape(0).num_elements()}.outputs();
}

Kernel prepare_unbox_ragged(const OpUse& use) {
  return [item = unboxed_item(use)](const Call& call) {
    unbox_ragged_rows(call.input(0).values<Bytes>(), item, call.output(0), call.output(1));
  };
}

const bool kRaggedOpsRegistered = register_ops({
    {"from_row_splits", 2, 2, 0, infer_from_row_splits, always(from_row_splits)},
    {"from_row_lengths", 2, 2, 0, infer_from_row_lengths, always(from_row_lengths)},
    {"from_value_rowids", 2, 3, 0, infer_from_value_rowids, always(from_value_rowids)},
    {"same_rows", 2, 2, Op::kEffect, infer_same_rows, always(require_same_rows)},
    {"ragged_to_tensor", 3, 4, 0, infer_ragged_to_tensor, always(ragged_to_tensor)},
    {"bounding_shape", 2, 2, 0,
     [](const OpUse& use) { return one_output(DType::kInt64, {ragged_rank_of(use)}); },
     always(ragged_bounding_shape)},
    {"ragged_indices", 2, 2, 0,
     [](const OpUse& use) {
       return one_output(DType::kInt64, {use.shape(0).num_elements(), ragged_rank_of(use)});
     },
     always([](const Call& call) { ragged_input(call).write_indices(call.output()); })},
    {"box_ragged_row", 1, 1, 0, [](const OpUse&) { return one_output(DType::kString, Shape()); },
     always(box_one_ragged_row)},
    {"box_ragged_rows", 2, 2, 0,
     [](const OpUse& use) { return one_output(DType::kString, {RaggedInfo::of(use).rows}); },
     always(box_each_ragged_row)},
    {"unbox_ragged", 1, 1, 0, infer_unbox_ragged, prepare_unbox_ragged},
});

}  // namespace
}  // namespace feedline
