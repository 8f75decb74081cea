// Ops that draw. Each takes a shape and two parameters, and an optional attribute "seed".

#include <array>

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/ops/streams.h"
#include "kernels/distributions.h"
#include "kernels/samplers.h"

namespace feedline {
namespace {

using FillStandard = void (*)(const RandomStream&, Tensor&);

// Draws standard values, and then maps them to [minval, maxval) or to a mean and a deviation.
// They are uniform unless there is a `normal` to draw them.
class FloatDraws {
 public:
  FloatDraws(const OpUse& use, FillStandard normal) : streams_(use.attrs), normal_(normal) {
    const DType dtype = use.dtype(1);
    standard_dtype_ = arithmetic_dtype(dtype);
    Chain::Term standard = chain_.operand(standard_dtype_);
    const Chain::Term offset = chain_.operand(dtype, static_cast<bool>(use.input(1).constant));
    Chain::Term scale = chain_.operand(dtype, static_cast<bool>(use.input(2).constant));
    if (is_half(dtype)) standard = chain_.cast(standard, dtype);
    if (!normal) scale = chain_.apply(Math::kSubtract, {scale, offset});
    chain_.apply(Math::kAdd, {chain_.apply(Math::kMultiply, {standard, scale}), offset});

    constexpr std::array kPrecisions = {11, 8, 24, 53};
    precision_ = kPrecisions[static_cast<size_t>(dtype) - static_cast<size_t>(DType::kFloat16)];
  }

  void operator()(const Call& call) {
    Tensor& draws = standard_.allocate(standard_dtype_, IntList(call.input(0), "shape").to_shape());
    if (normal_) {
      normal_(streams_(call), draws);
    } else {
      fill_uniform(streams_(call), precision_, draws);
    }
    chain_.run(std::array<const Tensor*, 3>{&draws, &call.input(1), &call.input(2)}, call.output());
    standard_.trim();
  }

 private:
  Streams streams_;
  FillStandard normal_;
  DType standard_dtype_;
  int precision_;
  Chain chain_;
  Slot standard_;
};

Kernel integer_draws(const OpUse& use) {
  return [streams = Streams(use.attrs)](const Call& call) {
    require_scalar(call.input(1).shape(), "minval");
    require_scalar(call.input(2).shape(), "maxval");
    const Shape shape = IntList(call.input(0), "shape").to_shape();
    Tensor& out = call.output().allocate(call.input(1).dtype(), shape);
    const int64_t low = integer_at(call.input(1));
    const int64_t high = integer_at(call.input(2));
    if (low >= high && out.size() > 0) invalid("minval {} must be below maxval {}", low, high);
    fill_integers(streams(call), low, high, out);
  };
}

Op drawing(std::string_view name, FillStandard normal = nullptr) {
  const auto infer = [=](const OpUse& use) {
    const DType dtype = common_dtype(use, 1);
    if (!is_floating(dtype) && (normal || (dtype != DType::kInt32 && dtype != DType::kInt64))) {
      fail(Code::kWrongType, "it is not defined on {}", dtype);
    }
    Shape shape = IntList(use.input(0), "shape").to_shape();
    if (is_floating(dtype)) {
      shape = broadcast_shapes(shape, broadcast_shapes(use.shape(1), use.shape(2)));
    }
    return one_output(dtype, shape);
  };
  const auto prepare = [=](const OpUse& use) {
    return is_integer(use.dtype(1)) ? integer_draws(use) : Kernel(FloatDraws(use, normal));
  };
  return {name, 3, 3, Op::kRandom, infer, prepare};
}

std::vector<Op> drawing_ops() {
  const Op uniform = drawing("random_uniform");
  const Op normal = drawing("random_normal", fill_normal);
  const Op truncated = drawing("random_truncated_normal", fill_truncated_normal);
  return {uniform,   stateless("stateless_random_uniform", uniform),
          normal,    stateless("stateless_random_normal", normal),
          truncated, stateless("stateless_random_truncated_normal", truncated)};
}

const bool kRandomOpsRegistered = register_ops(drawing_ops());

}  // namespace
}  // namespace feedline
