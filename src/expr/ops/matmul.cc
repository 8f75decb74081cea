// The product of matrices, which are the last two axes of its inputs. The other axes broadcast.

#include "kernels/matmul.h"

#include <numeric>

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

Shape matrix_batch_of(const Shape& shape) {
  return Shape(std::span(shape.begin(), shape.end() - 2));
}

// The shape of an operand once it is transposed, if it is to be.
Shape as_multiplied(Shape shape, bool transposed) {
  if (!shape.has_rank()) return shape;
  if (shape.rank() < 2) invalid("a matrix needs two axes or more, got shape {}", shape);
  if (transposed) std::swap(shape[shape.rank() - 2], shape[shape.rank() - 1]);
  return shape;
}

Shape matrix_product_shape(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  if (!Shape{a[a.rank() - 1]}.is_compatible_with({b[b.rank() - 2]})) {
    invalid("cannot multiply matrices of shapes {} and {}", a, b);
  }
  Shape out = broadcast_shapes(matrix_batch_of(a), matrix_batch_of(b));
  out.push_back(a[a.rank() - 2]);
  out.push_back(b[b.rank() - 1]);
  return out;
}

std::vector<ValueInfo> infer_matmul(const OpUse& use) {
  const DType dtype = common_dtype(use);
  if (!is_numeric(dtype)) fail(Code::kWrongType, "it is not defined on {}", dtype);
  const Shape a = as_multiplied(use.shape(0), use.attrs.flag("transpose_a"));
  const Shape b = as_multiplied(use.shape(1), use.attrs.flag("transpose_b"));
  return one_output(dtype, matrix_product_shape(a, b));
}

Tensor matrix_operand(const Tensor& in, bool transposed, DType dtype) {
  const Shape shape = as_multiplied(in.shape(), transposed);
  if (!transposed) return cast_tensor(in, dtype);
  std::vector<int> order(shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[shape.rank() - 2], order.back());
  Tensor turned(in.dtype(), shape);
  transpose_into(in, order, turned);
  return cast_tensor(turned, dtype);
}

// The matrix of `operand` that broadcasting pairs with matrix `index` of the result.
const std::byte* paired_matrix(const Tensor& operand, const Shape& result, int64_t index) {
  const Shape& shape = operand.shape();
  const Strides strides = Strides::row_major(shape);
  int64_t offset = 0;
  for (int axis = shape.rank() - 3; axis >= 0; --axis) {
    const int64_t size = result[axis + result.rank() - shape.rank()];
    if (shape[axis] != 1) offset += index % size * strides.steps[axis];
    index /= size;
  }
  return operand.data() + (offset * size_of(operand.dtype()));
}

void multiply_batches(const Tensor& a, const Tensor& b, Slot& result) {
  const Shape shape = matrix_product_shape(a.shape(), b.shape());
  Tensor& out = result.allocate(a.dtype(), shape);
  if (out.size() == 0) return;
  ProductExtent extent{shape[shape.rank() - 2], a.shape()[a.shape().rank() - 1],
                       shape[shape.rank() - 1]};
  // With one matrix on the right, as for an image's colours, all on the left are one tall matrix.
  if (matrix_batch_of(b.shape()).num_elements() == 1) extent.rows = out.size() / extent.columns;
  const int64_t each = extent.rows * extent.columns;
  const MatmulLoop loop = find_matmul(a.dtype());
  for (int64_t i = 0; i < out.size() / each; ++i) {
    loop(paired_matrix(a, shape, i), paired_matrix(b, shape, i), extent,
         out.mutable_data() + (i * each * size_of(a.dtype())));
  }
}

Kernel prepare_matmul(const OpUse& use) {
  const DType dtype = use.dtype(0);
  const DType wide =
      is_integer(dtype) && size_of(dtype) < 4 ? DType::kInt32 : arithmetic_dtype(dtype);
  return [=, transpose_a = use.attrs.flag("transpose_a"),
          transpose_b = use.attrs.flag("transpose_b")](const Call& call) {
    Slot widened;
    multiply_batches(matrix_operand(call.input(0), transpose_a, wide),
                     matrix_operand(call.input(1), transpose_b, wide),
                     wide == dtype ? call.output() : widened);
    if (wide != dtype) call.output().assign(cast_tensor(widened.take(), dtype));
  };
}

const bool kMatmulOpsRegistered = register_ops({{"matmul", 2, 2, 0, infer_matmul, prepare_matmul}});

}  // namespace
}  // namespace feedline
