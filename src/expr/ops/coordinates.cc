// Ops that read or write parts of a tensor, which the last axis of their indices names by their
// leading coordinates.

#include <algorithm>

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/take_rows.h"

namespace feedline {
namespace {

// The shape of the named parts together. The first `batch_dims` axes of the two shapes pair up.
Shape addressed_shape(const Shape& whole, const Shape& indices, int64_t batch_dims) {
  if (batch_dims < 0) invalid("batch_dims must not be negative, got {}", batch_dims);
  if (!whole.has_rank() || !indices.has_rank()) return Shape::unknown();
  if (indices.rank() <= batch_dims) invalid("indices of shape {} have too few axes", indices);
  const int64_t depth = indices[indices.rank() - 1];
  if (std::max<int64_t>(depth, 0) > whole.rank() - batch_dims) {
    invalid("indices of shape {} have too many coordinates for shape {}", indices, whole);
  }
  if (depth == Shape::kUnknown) return Shape::unknown();
  Shape out = indices.without(indices.rank() - 1);
  for (int axis = 0; axis < batch_dims; ++axis) {
    if (!Shape{whole[axis]}.is_compatible_with({out[axis]})) {
      invalid("shapes {} and {} differ in batch axis {}", whole, indices, axis);
    }
    out[axis] = std::max(whole[axis], out[axis]);
  }
  for (int axis = batch_dims + depth; axis < whole.rank(); ++axis) out.push_back(whole[axis]);
  return out;
}

// The number of each named part, among all parts of that size.
std::vector<int64_t> addressed_rows(const Shape& whole, const Tensor& indices, int batch_dims) {
  const Shape& shape = indices.shape();
  const int64_t depth = shape[shape.rank() - 1];
  const int64_t per_batch = product_of(shape, batch_dims, shape.rank() - 1);
  const Tensor wide = cast_tensor(indices, DType::kInt64);
  std::vector<int64_t> rows(product_of(shape, 0, shape.rank() - 1));
  const auto* point = wide.data<int64_t>();
  for (int64_t batch = 0; batch * per_batch < std::ssize(rows); ++batch) {
    for (int64_t& row : std::span(rows).subspan(batch * per_batch, per_batch)) {
      row = batch;
      for (int i = 0; i < depth; ++i) {
        const int64_t size = whole[batch_dims + i];
        if (point[i] < 0 || point[i] >= size) {
          invalid("index [{}] is outside shape {}", join(std::span(point, depth)), whole);
        }
        row = (row * size) + point[i];
      }
      point += depth;
    }
  }
  return rows;
}

int64_t batch_dims_of(const OpUse& use) {
  return use.attrs.find_as<int64_t>("batch_dims").value_or(0);
}

std::vector<ValueInfo> infer_gather_nd(const OpUse& use) {
  require_integers(use.dtype(1), "indices");
  return one_output(use.dtype(0), addressed_shape(use.shape(0), use.shape(1), batch_dims_of(use)));
}

Kernel prepare_gather_nd(const OpUse& use) {
  return [batch_dims = batch_dims_of(use)](const Call& call) {
    const Tensor& in = call.input(0);
    const Shape shape = addressed_shape(in.shape(), call.input(1).shape(), batch_dims);
    Tensor& out = call.output().allocate(in.dtype(), shape);
    if (out.size() == 0) return;
    take_rows(in, addressed_rows(in.shape(), call.input(1), batch_dims), out);
  };
}

void check_scatter(const Shape& whole, const Shape& indices, const Shape& updates) {
  const Shape expected = addressed_shape(whole, indices, 0);
  if (!updates.is_compatible_with(expected)) {
    invalid("indices of shape {} into shape {} need updates of shape {}, got {}", indices, whole,
            expected, updates);
  }
}

// The inputs are the tensor, the indices and the updates, which apply in order.
Op scattering(std::string_view name, void (*kernel)(const Call&), bool needs_numbers) {
  const auto infer = [=](const OpUse& use) {
    const DType dtype = use.dtype(0);
    if (needs_numbers && !is_numeric(dtype)) {
      fail(Code::kWrongType, "it is not defined on {}", dtype);
    }
    require_integers(use.dtype(1), "indices");
    if (use.dtype(2) != dtype) {
      fail(Code::kWrongType, "the updates must be {}, got {}", dtype, use.dtype(2));
    }
    check_scatter(use.shape(0), use.shape(1), use.shape(2));
    return one_output(dtype, use.shape(0));
  };
  return {name, 3, 3, 0, infer, always(kernel)};
}

// Copies `in` to `out`, and calls `apply(part, update, count)` for each of the call's indices.
template <class Apply>
void scatter_parts(const Call& call, const Tensor& in, const Tensor& updates, Slot& out,
                   const Apply& apply) {
  check_scatter(in.shape(), call.input(1).shape(), updates.shape());
  std::byte* whole = out.allocate(in.dtype(), in.shape()).mutable_data();
  copy_values(in.dtype(), whole, in.data(), in.size());
  if (updates.size() == 0) return;
  const std::vector<int64_t> rows = addressed_rows(in.shape(), call.input(1), 0);
  const int64_t count = updates.size() / std::ssize(rows);
  const size_t bytes = count * size_of(in.dtype());
  for (size_t i = 0; i < rows.size(); ++i) {
    apply(whole + (rows[i] * bytes), updates.data() + (i * bytes), count);
  }
}

void scatter_update(const Call& call) {
  const DType dtype = call.input(0).dtype();
  scatter_parts(call, call.input(0), call.input(2), call.output(),
                [&](std::byte* part, const std::byte* update, int64_t count) {
                  copy_values(dtype, part, update, count);
                });
}

void scatter_add(const Call& call) {
  const DType dtype = arithmetic_dtype(call.input(0).dtype());
  const Loop add = find_loop(Math::kAdd, dtype);
  Slot result;
  Slot scratch;
  scatter_parts(call, cast_tensor(call.input(0), dtype), cast_tensor(call.input(2), dtype), result,
                [&](std::byte* part, const std::byte* update, int64_t count) {
                  std::byte* sums = scratch.allocate(dtype, {count}).mutable_data();
                  add(std::array<const void*, 2>{part, update}.data(), sums, count);
                  copy_values(dtype, part, sums, count);
                });
  call.output().assign(cast_tensor(result.take(), call.input(0).dtype()));
}

const bool kCoordinateOpsRegistered = register_ops({
    {"gather_nd", 2, 2, 0, infer_gather_nd, prepare_gather_nd},
    scattering("tensor_scatter_nd_update", scatter_update, /*needs_numbers=*/false),
    scattering("tensor_scatter_nd_add", scatter_add, /*needs_numbers=*/true),
});

}  // namespace
}  // namespace feedline
