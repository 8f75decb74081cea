#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "expr/op.h"
#include "kernels/image/picture.h"

// What lets an op fold with its neighbours into one pass over an image.
namespace feedline {

// Does to a picture what the op's kernel does to its image, with the same checks. It takes its
// other inputs from the call, but not the image or the output. Each thread has its own.
using PictureStep = std::function<void(imaging::Picture&, const Call&)>;

struct PictureOp {
  std::string_view name;
  // Gives an empty step for a use that cannot fold. The image is the first input.
  std::function<PictureStep(const OpUse&)> prepare;
};

// Like register_ops(). Element-wise ops need no entry.
bool register_picture_steps(std::vector<PictureOp> ops);

// Whether it is known to be numbers or bools of rank 3 or 4.
bool is_picture(const TensorSpec& spec);

struct NodeStep {
  ValueId image;
  PictureStep run;
};

// Nothing unless the node can fold, and both reads and gives a picture.
std::optional<NodeStep> step_of(const Graph& graph, const GraphNode& node);

// The kernel of an op that is nothing but its step.
Kernel kernel_of(PictureStep step);

}  // namespace feedline
