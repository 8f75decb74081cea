#include "expr/picture_step.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/shapes.h"
#include "expr/ops/image_arguments.h"

namespace feedline {
namespace {

using StepRegistry = std::map<std::string_view, decltype(PictureOp::prepare)>;

// Filled before main(), and never destroyed: threads may outlive static objects.
StepRegistry& step_registry() {
  static auto& steps = *new StepRegistry;
  return steps;
}

bool is_same_at_every_pixel(const Shape& shape) {
  if (shape.rank() <= 0) return shape.has_rank();
  return std::all_of(shape.begin(), shape.end() - 1, [](int64_t size) { return size == 1; });
}

// Folding skips the pixels that a later crop drops, and so would lose their errors.
bool can_fail_on_a_value(const Graph& graph, const GraphNode& node) {
  if (node.op->has(Op::kFused)) {
    const auto body = node.attrs.get<GraphPtr>("body");
    return std::ranges::any_of(body->nodes,
                               [&](const auto& part) { return can_fail_on_a_value(*body, part); });
  }
  const std::string_view name = node.op->name;
  return is_integer(graph.values[node.outputs[0]].spec.dtype) &&
         (name == "floordiv" || name == "floormod" || name == "pow");
}

// An element-wise node whose other operands are scalars, or have one value for each channel.
class ChainStep {
 public:
  ChainStep(const Graph& graph, const GraphNode& node, ValueId image)
      : dtype_(graph.values[node.outputs[0]].spec.dtype), operands_(node.inputs.size()) {
    std::vector<Chain::Term> terms;
    for (const ValueId id : node.inputs) {
      const ValueInfo& info = graph.values[id];
      is_image_.push_back(id == image);
      terms.push_back(chain_.operand(info.spec.dtype, info.constant && id != image));
    }
    node.op->emit(chain_, terms, node.attrs);
  }

  void operator()(imaging::Picture& picture, const Call& call) {
    Shape shape = picture.shape();
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (is_image_[i]) continue;
      operands_[i] = &call.input(i);
      shape = broadcast_shapes(shape, operands_[i]->shape());
    }
    const auto run_chain = [this](const Tensor& in, Slot& out) {
      for (size_t i = 0; i < operands_.size(); ++i) {
        if (is_image_[i]) operands_[i] = &in;
      }
      chain_.run(operands_, out);
    };
    picture.map(dtype_, shape[shape.rank() - 1], run_chain, &chain_);
  }

 private:
  Chain chain_;
  DType dtype_;
  std::vector<bool> is_image_;
  std::vector<const Tensor*> operands_;
};

std::optional<NodeStep> elementwise_step(const Graph& graph, const GraphNode& node) {
  std::optional<ValueId> image;
  for (const ValueId id : node.inputs) {
    if (is_same_at_every_pixel(graph.values[id].spec.shape)) continue;
    if (image.value_or(id) != id) return std::nullopt;
    image = id;
  }
  if (!image || can_fail_on_a_value(graph, node)) return std::nullopt;
  return NodeStep{*image, ChainStep(graph, node, *image)};
}

std::optional<NodeStep> registered_step(const Graph& graph, const GraphNode& node) {
  const auto entry = step_registry().find(node.op->name);
  if (entry == step_registry().end() || std::ranges::count(node.inputs, node.inputs[0]) > 1) {
    return std::nullopt;
  }
  PictureStep step = entry->second(OpUse::of(graph, node));
  if (!step) return std::nullopt;
  return NodeStep{node.inputs[0], std::move(step)};
}

}  // namespace

bool register_picture_steps(std::vector<PictureOp> ops) {
  for (PictureOp& op : ops) step_registry().emplace(op.name, std::move(op.prepare));
  return true;
}

bool is_picture(const TensorSpec& spec) {
  return spec.dtype != DType::kString && (spec.shape.rank() == 3 || spec.shape.rank() == 4);
}

std::optional<NodeStep> step_of(const Graph& graph, const GraphNode& node) {
  if (node.outputs.size() != 1) return std::nullopt;
  const TensorSpec& out = graph.values[node.outputs[0]].spec;
  if (!is_picture(out)) return std::nullopt;
  auto step = node.op->emit ? elementwise_step(graph, node) : registered_step(graph, node);
  if (!step) return std::nullopt;
  const TensorSpec& in = graph.values[step->image].spec;
  if (!is_picture(in) || in.shape.rank() != out.shape.rank()) return std::nullopt;
  return step;
}

Kernel kernel_of(PictureStep step) {
  return
      [step = std::move(step), picture = std::make_shared<imaging::Picture>()](const Call& call) {
        require_image(call.input(0).spec());
        picture->reset(call.input(0));
        step(*picture, call);
        picture->render(call.output());
      };
}

}  // namespace feedline
