#include "expr/op.h"

#include <cassert>
#include <map>
#include <utility>

namespace feedline {
namespace {

// Filled before main(), and never destroyed: threads may outlive static objects.
std::map<std::string_view, Op>& registry() {
  static auto& ops = *new std::map<std::string_view, Op>;
  return ops;
}

}  // namespace

OpUse OpUse::of(const Graph& graph, const GraphNode& node) {
  OpUse use{.inputs = {}, .attrs = node.attrs};
  for (const ValueId id : node.inputs) use.inputs.push_back(&graph.values[id]);
  return use;
}

bool register_ops(std::vector<Op> ops) {
  for (Op& op : ops) {
    assert(!registry().contains(op.name));
    registry().emplace(op.name, std::move(op));
  }
  return true;
}

const Op& find_op(std::string_view name) {
  const auto entry = registry().find(name);
  if (entry == registry().end()) fail(Code::kUnimplemented, "there is no op named '{}'", name);
  return entry->second;
}

std::vector<ValueInfo> infer_outputs(const Op& op, const OpUse& use) {
  return in_context(op.name, [&] {
    const size_t count = use.inputs.size();
    if (std::cmp_less(count, op.min_inputs) || std::cmp_greater(count, op.max_inputs)) {
      invalid("it cannot take {} inputs", count);
    }
    return op.infer(use);
  });
}

}  // namespace feedline
