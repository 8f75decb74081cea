// Ops that give nothing, and fail unless their first input is true. Attribute "summarize" is how
// many values of each tensor the error shows.

#include <algorithm>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "kernels/copy.h"
#include "kernels/summary.h"

namespace feedline {
namespace {

int64_t values_to_show(const Attrs& attrs) {
  return attrs.find_as<int64_t>("summarize").value_or(3);
}

// A string that is plain text stands as it is, like a message. Other bytes are escaped.
std::string as_words(const Tensor& tensor, int64_t most) {
  if (tensor.spec() == TensorSpec{DType::kString, Shape()}) {
    const std::string_view bytes = tensor.data<Bytes>()->view();
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
    if (std::ranges::none_of(bytes, is_control)) return std::string(bytes);
  }
  return summarize_tensor(tensor, most);
}

// The inputs are one bool, and the tensors that the error shows.
Kernel prepare_assert(const OpUse& use) {
  return [most = values_to_show(use.attrs)](const Call& call) {
    if (call.input(0).size() != 1) require_one_bool(call.input(0).spec(), "the condition");
    if (*call.input(0).data<bool>()) return;
    std::string data;
    for (size_t i = 1; i < call.num_inputs(); ++i)
      data += text(" {}", as_words(call.input(i), most));
    invalid("the condition is false{}{}", data.empty() ? "" : ":", data);
  };
}

std::vector<ValueInfo> infer_assert(const OpUse& use) {
  require_one_bool(use.input(0).spec, "the condition");
  return {};
}

// The inputs are bools, a message, and the one or two tensors that the bools were computed from.
// Attribute "expected" says what was expected of them, which it calls "subject" or x, and y.
class AssertAll {
 public:
  explicit AssertAll(const Attrs& attrs)
      : expected_(attrs.get<std::string>("expected")),
        names_{attrs.find_as<std::string>("subject").value_or("x"), "y"},
        most_(values_to_show(attrs)) {}

  template <class Input>
  void check(size_t num_inputs, const Input& input) const {
    const std::span<const bool> holds = input(0).template values<bool>();
    if (std::ranges::find(holds, false) == holds.end()) return;
    std::vector<Tensor> operands;
    for (size_t i = 2; i < num_inputs; ++i) operands.push_back(input(i));
    const std::string message = as_words(input(1), most_);
    invalid("{}{}expected {}, but {}", message, message.empty() ? "" : ": ", expected_,
            explain(input(0), operands));
  }

  void operator()(const Call& call) const {
    check(call.num_inputs(), [&](size_t i) -> const Tensor& { return call.input(i); });
  }

 private:
  std::string explain(const Tensor& holds, const std::vector<Tensor>& operands) const {
    const Shape& shape = holds.shape();
    const std::span<const bool> flags = holds.values<bool>();
    const int64_t first = std::ranges::find(flags, false) - flags.begin();
    std::vector<std::string> wholes;
    std::vector<std::string> culprits;
    for (size_t i = 0; i < operands.size(); ++i) {
      wholes.push_back(text("{} = {}", names_[i], summarize_tensor(operands[i], most_)));
      if (shape.rank() == 0) continue;
      Tensor spread(operands[i].dtype(), broadcast_shapes(shape, operands[i].shape()));
      broadcast_into(operands[i], spread);
      if (spread.shape() != shape) continue;
      culprits.push_back(text("{} = {}", names_[i], summarize_value(spread, first)));
    }
    if (shape.rank() == 0) return join(wholes, " and ");
    std::vector<int64_t> position(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      position[axis] = first / product_of(shape, axis + 1, shape.rank()) % shape[axis];
    }
    return text("{} at [{}]; it fails for {} of {} values, with {}", join(culprits, " and "),
                join(position), std::ranges::count(flags, false), flags.size(),
                join(wholes, " and "));
  }

  std::string expected_;
  std::array<std::string, 2> names_;
  int64_t most_;
};

// What is bound to fail does so when it is traced, like any other plain bug.
std::vector<ValueInfo> infer_assert_all(const OpUse& use) {
  if (use.dtype(0) != DType::kBool) {
    fail(Code::kWrongType, "the condition must be bool, got {}", use.dtype(0));
  }
  const AssertAll assertion(use.attrs);
  if (std::ranges::all_of(use.inputs, [](const ValueInfo* in) { return bool{in->constant}; })) {
    assertion.check(use.inputs.size(),
                    [&](size_t i) -> const Tensor& { return use.input(i).constant; });
  }
  return {};
}

const bool kAssertOpsRegistered = register_ops({
    {"assert", 1, Op::kAnyNumber, Op::kEffect, infer_assert, prepare_assert},
    {"assert_all", 3, 4, Op::kEffect, infer_assert_all,
     [](const OpUse& use) -> Kernel { return AssertAll(use.attrs); }},
});

}  // namespace
}  // namespace feedline
