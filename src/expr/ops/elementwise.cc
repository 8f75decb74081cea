// Ops that compute each value from the values at the same place. They all run as chains.

#include "base/dtypes.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"

namespace feedline {
namespace {

using Term = Chain::Term;
using Terms = std::span<const Term>;
using Emit = decltype(Op::emit);

Chain build_chain(const Emit& emit, const OpUse& use, DType* result = nullptr) {
  Chain chain;
  std::vector<Term> operands;
  operands.reserve(use.inputs.size());
  for (const ValueInfo* input : use.inputs) {
    operands.push_back(chain.operand(input->spec.dtype, static_cast<bool>(input->constant)));
  }
  const Term last = emit(chain, operands, use.attrs);
  if (result) *result = chain.dtype_of(last);
  return chain;
}

// The inputs from `first_alike` on must share a dtype.
Op elementwise(std::string_view name, int min_inputs, int max_inputs, size_t first_alike,
               const Emit& emit) {
  const auto infer = [=](const OpUse& use) {
    if (first_alike < use.inputs.size()) common_dtype(use, first_alike);
    Shape shape;
    for (const ValueInfo* input : use.inputs) shape = broadcast_shapes(shape, input->spec.shape);
    DType dtype{};
    build_chain(emit, use, &dtype);
    return one_output(dtype, shape);
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    return [chain = build_chain(emit, use),
            operands = std::vector<const Tensor*>(use.inputs.size())](const Call& call) mutable {
      for (size_t i = 0; i < operands.size(); ++i) operands[i] = &call.input(i);
      chain.run(operands, call.output());
    };
  };
  return {name, min_inputs, max_inputs, 0, infer, prepare, emit};
}

Op unary(std::string_view name, Math math) {
  return elementwise(name, 1, 1, 0, [=](Chain& chain, Terms x, const Attrs&) {
    return chain.apply(math, {x[0]});
  });
}

// `first` and `second` say which inputs the loop gets: a > b is b < a, and a square is a * a.
Op binary(std::string_view name, Math math, int first = 0, int second = 1) {
  const int inputs = std::max(first, second) + 1;
  return elementwise(name, inputs, inputs, 0, [=](Chain& chain, Terms x, const Attrs&) {
    return chain.apply(math, {x[first], x[second]});
  });
}

// Integers are divided as floats that are wide enough to hold them.
Term emit_divide(Chain& chain, Terms x, const Attrs& /*attrs*/) {
  const DType dtype = chain.dtype_of(x[0]);
  if (!is_integer(dtype)) return chain.apply(Math::kDivide, {x[0], x[1]});
  const DType wide = size_of(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64;
  return chain.apply(Math::kDivide, {chain.cast(x[0], wide), chain.cast(x[1], wide)});
}

// A 16-bit quotient is rounded to its dtype before it is floored, as in TensorFlow.
Term emit_floordiv(Chain& chain, Terms x, const Attrs& /*attrs*/) {
  if (!is_half(chain.dtype_of(x[0]))) return chain.apply(Math::kFloorDivide, {x[0], x[1]});
  return chain.apply(Math::kFloor, {chain.apply(Math::kDivide, {x[0], x[1]})});
}

Term emit_multiply(Chain& chain, Terms x, const Attrs& /*attrs*/) {
  const bool of_masks = chain.dtype_of(x[0]) == DType::kBool;
  return chain.apply(of_masks ? Math::kLogicalAnd : Math::kMultiply, {x[0], x[1]});
}

Term emit_clip(Chain& chain, Terms x, const Attrs& /*attrs*/) {
  return chain.apply(Math::kMaximum, {chain.apply(Math::kMinimum, {x[0], x[2]}), x[1]});
}

Term emit_select(Chain& chain, Terms x, const Attrs& /*attrs*/) {
  if (chain.dtype_of(x[0]) != DType::kBool) {
    fail(Code::kWrongType, "the condition must be bool, got {}", chain.dtype_of(x[0]));
  }
  return chain.apply(Math::kSelect, {x[0], x[1], x[2]});
}

Op cast_op() {
  Op op = elementwise("cast", 1, 1, 0, [](Chain& chain, Terms x, const Attrs& attrs) {
    return chain.cast(x[0], attrs.get<DType>("dtype"));
  });
  op.infer = [infer = op.infer](const OpUse& use) {
    std::vector<ValueInfo> outputs = infer(use);
    if (outputs[0].spec.dtype == DType::kInt64) outputs[0].hints = use.input(0).hints;
    return outputs;
  };
  return op;
}

// What fuse_elementwise() makes: the nodes of "body", as one chain.
Op chain_op() {
  const auto emit = [](Chain& chain, Terms operands, const Attrs& attrs) {
    const auto body = attrs.get<GraphPtr>("body");
    std::vector<Term> terms(body->values.size());
    for (size_t i = 0; i < operands.size(); ++i) terms[body->inputs[i]] = operands[i];
    for (const GraphNode& node : body->nodes) {
      std::vector<Term> arguments;
      arguments.reserve(node.inputs.size());
      for (const ValueId id : node.inputs) arguments.push_back(terms[id]);
      terms[node.outputs[0]] = node.op->emit(chain, arguments, node.attrs);
    }
    return terms[body->outputs[0]];
  };
  Op op = elementwise("chain", 1, Op::kAnyNumber, SIZE_MAX, emit);
  op.flags = Op::kFused;
  op.infer = [](const OpUse&) -> std::vector<ValueInfo> { invalid("only a rewrite can make it"); };
  return op;
}

const bool kElementwiseOpsRegistered = register_ops({
    unary("negative", Math::kNegative),
    unary("abs", Math::kAbs),
    unary("sign", Math::kSign),
    unary("sqrt", Math::kSqrt),
    unary("exp", Math::kExp),
    unary("log", Math::kLog),
    unary("floor", Math::kFloor),
    unary("ceil", Math::kCeil),
    unary("round", Math::kRound),
    unary("logical_not", Math::kLogicalNot),
    binary("square", Math::kMultiply, 0, 0),
    binary("add", Math::kAdd),
    binary("subtract", Math::kSubtract),
    binary("floormod", Math::kFloorMod),
    binary("pow", Math::kPow),
    binary("minimum", Math::kMinimum),
    binary("maximum", Math::kMaximum),
    binary("logical_and", Math::kLogicalAnd),
    binary("logical_or", Math::kLogicalOr),
    binary("equal", Math::kEqual),
    binary("not_equal", Math::kNotEqual),
    binary("less", Math::kLess),
    binary("less_equal", Math::kLessEqual),
    binary("greater", Math::kLess, 1, 0),
    binary("greater_equal", Math::kLessEqual, 1, 0),
    elementwise("multiply", 2, 2, 0, emit_multiply),
    elementwise("floordiv", 2, 2, 0, emit_floordiv),
    elementwise("divide", 2, 2, 0, emit_divide),
    elementwise("clip_by_value", 3, 3, 0, emit_clip),
    elementwise("where", 3, 3, 1, emit_select),
    cast_op(),
    chain_op(),
});

}  // namespace
}  // namespace feedline
