// Running totals along an axis.

#include "kernels/cumulate.h"

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"

namespace feedline {
namespace {

Op cumulating(std::string_view name, bool multiplies) {
  const auto infer = [](const OpUse& use) {
    if (!is_numeric(use.dtype(0))) fail(Code::kWrongType, "it is not defined on {}", use.dtype(0));
    const auto axis = use.attrs.get<int64_t>("axis");
    if (use.shape(0).has_rank()) resolve_axis(axis, use.shape(0).rank());
    return one_output(use.dtype(0), use.shape(0));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    const Cumulation how{multiplies, use.attrs.flag("exclusive"), use.attrs.flag("reverse")};
    return [how, given = use.attrs.get<int64_t>("axis")](const Call& call) {
      const Tensor& in = call.input(0);
      const int axis = resolve_axis(given, in.shape().rank());
      if (!is_half(in.dtype())) {
        cumulate(in, axis, how, call.output().allocate(in.dtype(), in.shape()));
        return;
      }
      Tensor wide(DType::kFloat32, in.shape());
      cumulate(cast_tensor(in, DType::kFloat32), axis, how, wide);
      call.output().assign(cast_tensor(wide, in.dtype()));
    };
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

const bool kCumulateOpsRegistered = register_ops({
    cumulating("cumsum", /*multiplies=*/false),
    cumulating("cumprod", /*multiplies=*/true),
});

}  // namespace
}  // namespace feedline
