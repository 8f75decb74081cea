#include <algorithm>

#include "expr/op.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

bool has_effect(const GraphNode& node) {
  // A check that the user did not ask for must not keep an unused value from being dropped.
  if (node.attrs.flag("only_if_read")) return false;
  return node.op->has(Op::kEffect) || std::ranges::any_of(node.attrs, [](const auto& entry) {
           const auto* nested = std::get_if<GraphPtr>(&entry.second);
           return nested && (*nested)->has_op_with(Op::kEffect);
         });
}

}  // namespace

void drop_unused(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId id : graph.outputs) needed[id] = true;
  std::vector<GraphNode> kept;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    GraphNode& node = graph.nodes[i];
    const auto is_needed = [&](ValueId id) -> bool { return needed[id]; };
    if (!has_effect(node) && std::ranges::none_of(node.outputs, is_needed)) continue;
    for (const ValueId id : node.inputs) needed[id] = true;
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace feedline
