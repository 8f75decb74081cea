// The op that runs the graph "body" for as long as the graph "condition" gives true. Both take the
// variables, then values of their own. Its inputs are the variables, then those values in turn.

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/ops/turns.h"

namespace feedline {
namespace {

bool is_instance_of(const TensorSpec& spec, const TensorSpec& general) {
  return spec.dtype == general.dtype && common_shape(spec.shape, general.shape) == general.shape;
}

std::vector<ValueInfo> infer_while_loop(const OpUse& use) {
  const auto condition = use.attrs.get<GraphPtr>("condition");
  const auto body = use.attrs.get<GraphPtr>("body");
  const size_t width = body->outputs.size();
  if (std::min(condition->inputs.size(), body->inputs.size()) < width ||
      use.inputs.size() != condition->inputs.size() + body->inputs.size() - width) {
    invalid("the inputs do not match the functions");
  }
  const ElementSpec verdict = condition->spec_of(condition->outputs);
  if (verdict.size() != 1 || verdict[0].dtype != DType::kBool) {
    fail(Code::kWrongType, "the condition must give one bool, got {}", describe(verdict));
  }
  std::vector<ValueInfo> outputs;
  outputs.reserve(width);
  for (size_t i = 0; i < width; ++i) {
    const TensorSpec& variable = body->values[body->inputs[i]].spec;
    for (const TensorSpec& given : {use.input(i).spec, body->values[body->outputs[i]].spec}) {
      if (!is_instance_of(given, variable)) {
        invalid("variable {} is {}, and cannot take {}", i, variable, given);
      }
    }
    if (condition->values[condition->inputs[i]].spec != variable) {
      invalid("the functions disagree on variable {}", i);
    }
    outputs.push_back({.spec = variable});
  }
  return outputs;
}

class WhileLoop {
 public:
  WhileLoop(const OpUse& use, const GraphPtr& condition, const GraphPtr& body)
      : condition_(use, condition, /*role=*/1),
        body_(use, body),
        width_(body->outputs.size()),
        condition_inputs_(condition->inputs.size()),
        current_(width_),
        next_(width_) {
    condition_.frame().bind_output(0, verdict_);
  }

  void run(const Call& call) {
    for (size_t i = 0; i < call.num_inputs(); ++i) {
      if (i < width_) {
        current_[i].assign(call.input(i));
      } else if (i < condition_inputs_) {
        condition_.frame().bind_input(i, call.input_slot(i));
      } else {
        body_.frame().bind_input(i - condition_inputs_ + width_, call.input_slot(i));
      }
    }
    for (int64_t turn = 0; goes_on(call, turn); ++turn) {
      for (size_t i = 0; i < width_; ++i) {
        body_.frame().bind_input(i, current_[i]);
        body_.frame().bind_output(i, next_[i]);
      }
      body_.run(call, turn);
      std::swap(current_, next_);
    }
    for (size_t i = 0; i < width_; ++i) {
      call.output(i).assign(current_[i].value());
      current_[i].clear();
      next_[i].trim();
    }
  }

 private:
  bool goes_on(const Call& call, int64_t turn) {
    for (size_t i = 0; i < width_; ++i) condition_.frame().bind_input(i, current_[i]);
    condition_.run(call, turn);
    const Tensor& verdict = verdict_.value();
    if (verdict.size() != 1) invalid("the condition must give one bool, got {}", verdict.spec());
    return *verdict.data<bool>();
  }

  Turns condition_;
  Turns body_;
  size_t width_;
  size_t condition_inputs_;
  std::vector<Slot> current_;
  std::vector<Slot> next_;
  Slot verdict_;
};

Kernel prepare_while_loop(const OpUse& use) {
  auto loop = std::make_shared<WhileLoop>(use, use.attrs.get<GraphPtr>("condition"),
                                          use.attrs.get<GraphPtr>("body"));
  return [loop = std::move(loop)](const Call& call) { loop->run(call); };
}

const bool kWhileLoopRegistered = register_ops({
    {.name = "while_loop",
     .max_inputs = Op::kAnyNumber,
     .infer = infer_while_loop,
     .prepare = prepare_while_loop},
});

}  // namespace
}  // namespace feedline
