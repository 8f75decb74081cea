#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "base/slot.h"
#include "expr/graph.h"
#include "kernels/chain.h"

namespace feedline {

// One use of an op, as tracing sees it.
struct OpUse {
  std::vector<const ValueInfo*> inputs;
  const Attrs& attrs;

  const ValueInfo& input(size_t i) const { return *inputs[i]; }
  DType dtype(size_t i) const { return inputs[i]->spec.dtype; }
  const Shape& shape(size_t i) const { return inputs[i]->spec.shape; }

  static OpUse of(const Graph& graph, const GraphNode& node);
};

// One run of a kernel. Inputs are instances of the specs that the op was traced with.
class Call {
 public:
  Call(std::span<Slot* const> slots, const GraphNode& node, const DrawKeys* keys, uint64_t draw)
      : slots_(slots), node_(node), keys_(keys), draw_(draw) {}

  size_t num_inputs() const { return node_.inputs.size(); }
  size_t num_outputs() const { return node_.outputs.size(); }
  const Tensor& input(size_t i) const { return input_slot(i).value(); }
  Slot& input_slot(size_t i) const { return *slots_[node_.inputs[i]]; }
  Slot& output(size_t i = 0) const { return *slots_[node_.outputs[i]]; }

  // The stage's keys, or null when the op runs eagerly; and the element's random position.
  const DrawKeys* keys() const { return keys_; }
  uint64_t draw() const { return draw_; }

 private:
  std::span<Slot* const> slots_;
  const GraphNode& node_;
  const DrawKeys* keys_;
  uint64_t draw_;
};

// Gives every output a value. Each thread has its own, so it may keep scratch memory.
using Kernel = std::function<void(const Call&)>;

// An op is this one entry. Its errors need not name it: its callers do that.
struct Op {
  enum Flag : uint8_t {
    kRandom = 1,    // It draws, so it is traced even when its inputs are concrete.
    kEffect = 2,    // It is never dropped, even if nothing reads its outputs.
    kUserCode = 4,  // It calls user code.
    kView = 8,      // Its output is its first input's memory, perhaps reshaped.
    kFused = 16,    // A rewrite made it from the nodes of its "body".
    kIo = 32,  // It reads files, so it may block, and is traced even when its inputs are concrete.
  };
  static constexpr int kAnyNumber = 1 << 20;

  std::string_view name;
  int min_inputs = 1;
  int max_inputs = 1;
  uint32_t flags = 0;

  // What is known of the outputs. Throws for inputs that can never be right.
  std::function<std::vector<ValueInfo>(const OpUse&)> infer;

  // Makes a kernel for a use that infer() accepted. It must check what infer() could not know.
  std::function<Kernel(const OpUse&)> prepare;

  // Only for an element-wise op: adds its steps to a chain, which lets it fuse.
  std::function<Chain::Term(Chain&, std::span<const Chain::Term>, const Attrs&)> emit{};

  bool has(uint32_t any_of) const { return (flags & any_of) != 0; }
};

// Call it to initialise a constant at namespace scope, in the file that defines the ops.
bool register_ops(std::vector<Op> ops);

// Throws Code::kUnimplemented for an unknown name.
const Op& find_op(std::string_view name);

// infer(), after checking the number of inputs. Errors name the op.
std::vector<ValueInfo> infer_outputs(const Op& op, const OpUse& use);

}  // namespace feedline
