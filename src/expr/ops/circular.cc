// The sine and the cosine, of floats. Both are computed in double.

#include "kernels/circular.h"

#include "expr/ops/arguments.h"

namespace feedline {
namespace {

Op circular_op(std::string_view name, Circular function) {
  const auto infer = [](const OpUse& use) {
    if (!is_floating(use.dtype(0))) fail(Code::kWrongType, "it is not defined on {}", use.dtype(0));
    return one_output(use.dtype(0), use.shape(0));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    Chain widen;
    widen.cast(widen.operand(use.dtype(0)), DType::kFloat64);
    Chain narrow;
    narrow.cast(narrow.operand(DType::kFloat64), use.dtype(0));
    return [=, angles = Slot(), results = Slot()](const Call& call) mutable {
      widen.run(std::array{&call.input(0)}, angles);
      Tensor& wide = results.allocate(DType::kFloat64, call.input(0).shape());
      apply_circular(function, angles.value().values<double>(), wide.mutable_data<double>());
      narrow.run(std::array{&results.value()}, call.output());
      angles.trim();
      results.trim();
    };
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

const bool kCircularOpsRegistered = register_ops({
    circular_op("sin", Circular::kSine),
    circular_op("cos", Circular::kCosine),
});

}  // namespace
}  // namespace feedline
