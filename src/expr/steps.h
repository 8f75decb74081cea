#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "expr/trace.h"

// Traced code in a form that is easy to compare and rearrange. Unlike the graphs of a cond, the
// arms of a branch name outer values directly.
namespace feedline::steps {

struct Symbol {
  TensorSpec spec;
  std::optional<Value> given{};  // A constant, or a value of an enclosing trace.
};
using Name = std::shared_ptr<const Symbol>;

struct Step;

struct Block {
  std::vector<Step> steps;
  std::vector<Name> results;
  bool fails = false;  // Then it has no results.
};

struct Step {
  const Op* op = nullptr;
  Attrs attrs;
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::vector<Block> arms{};  // Of a cond, whose one input is then its predicate.
};

// Gives the name of a constant.
using ConstantNamer = std::function<Name(const Tensor&)>;

Block block_of(const Graph& graph, std::span<const Name> inputs, const ConstantNamer& constants);

// Applies the block's ops in the current trace, which numbers their draws anew.
std::vector<Value> replay(const Block& block);

// Whether they do the same, to inputs that may differ. User code is the same if it is one object,
// or with `by_description` if it is described alike.
bool have_same_form(const Step& a, const Step& b, bool by_description = false);

// Calls `use` on each pair of names that two steps of the same form read, and `define` on each pair
// that they give, in order and into their arms. For the results of an arm, `use` gets no reader.
struct PairVisitor {
  std::function<void(Name& a, const Name& b, const Step* reader)> use;
  std::function<void(Name& a, const Name& b)> define;
};
void visit_pairs(Step& a, const Step& b, const PairVisitor& visitor);

// The block that does one of two. With `share_tail`, the steps that both end with follow the cond.
Block branch(const Name& predicate, Block if_true, Block if_false, bool share_tail);

}  // namespace feedline::steps
