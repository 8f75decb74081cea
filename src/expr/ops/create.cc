// Ops that make a tensor from a description.

#include <cmath>

#include "base/dtypes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"
#include "kernels/sequence.h"

namespace feedline {
namespace {

std::vector<ValueInfo> infer_fill(const OpUse& use) {
  require_scalar(use.shape(1), "value");
  return one_output(use.dtype(1), IntList(use.input(0), "dims").to_shape());
}

void fill(const Call& call) {
  const Tensor& value = call.input(1);
  require_scalar(value.shape(), "value");
  const Shape shape = IntList(call.input(0), "dims").to_shape();
  fill_repeating(value, call.output().allocate(value.dtype(), shape));
}

// The inputs are start, limit and delta.
std::vector<ValueInfo> infer_range(const OpUse& use) {
  const DType dtype = common_dtype(use);
  if (!is_numeric(dtype) || dtype == DType::kUInt64) {
    fail(Code::kWrongType, "it is not defined on {}", dtype);
  }
  for (const ValueInfo* input : use.inputs) require_scalar(input->spec.shape, "each argument");
  return one_output(dtype, Shape::unknown(1));
}

template <Number T>
int64_t range_size(T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) {
    invalid("steps of {} do not lead from {} to {}", delta, start, limit);
  }
  if constexpr (Integer<T>) {
    return sequence_length(static_cast<int64_t>(start), static_cast<int64_t>(limit),
                           static_cast<int64_t>(delta));
  } else {
    const double size = std::ceil(std::abs((limit - start) / delta));
    if (!(size < 0x1p62))
      invalid("there are too many steps of {} from {} to {}", delta, start, limit);
    return static_cast<int64_t>(size);
  }
}

void range_into(const Tensor& first, const Tensor& limit, const Tensor& step, Slot& output) {
  visit_dtype(first.dtype(), [&]<class T>() {
    if constexpr (Number<T>) {
      using Step = std::conditional_t<Integer<T>, uint64_t, T>;  // Partial sums may wrap around.
      const T start = *first.data<T>();
      const T delta = *step.data<T>();
      const int64_t size = range_size(start, *limit.data<T>(), delta);
      T* out = output.allocate(kDTypeOf<T>, {size}).template mutable_data<T>();
      for (int64_t i = 0; i < size; ++i) {
        out[i] = static_cast<T>(static_cast<Step>(start) +
                                (static_cast<Step>(i) * static_cast<Step>(delta)));
      }
    }
  });
}

void range(const Call& call) {
  for (size_t i = 0; i < 3; ++i) require_scalar(call.input(i).shape(), "each argument");
  const DType dtype = call.input(0).dtype();
  if (!is_half(dtype)) {
    range_into(call.input(0), call.input(1), call.input(2), call.output());
    return;
  }
  const auto wide = [&](size_t i) { return cast_tensor(call.input(i), DType::kFloat32); };
  Slot values;
  range_into(wide(0), wide(1), wide(2), values);
  call.output().assign(cast_tensor(values.take(), dtype));
}

const bool kCreateOpsRegistered = register_ops({
    {.name = "fill",
     .min_inputs = 2,
     .max_inputs = 2,
     .infer = infer_fill,
     .prepare = always(fill)},
    {.name = "range",
     .min_inputs = 3,
     .max_inputs = 3,
     .infer = infer_range,
     .prepare = always(range)},
});

}  // namespace
}  // namespace feedline
