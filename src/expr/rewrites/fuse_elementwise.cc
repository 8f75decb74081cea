
#include "expr/op.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

// A chain computes every step at its full shape, so a smaller value is better computed apart.
bool is_surely_smaller(const Shape& part, const Shape& whole) {
  if (part.rank() == 0) return whole.rank() != 0;
  return part != whole && part.has_rank() && whole.has_rank();
}

// For each node, the last node of its group. An element-wise node joins a group of element-wise
// nodes when only that group reads its output.
std::vector<size_t> find_groups(const Graph& graph) {
  constexpr size_t kUnread = SIZE_MAX;
  constexpr size_t kShared = SIZE_MAX - 1;
  std::vector<size_t> reader(graph.values.size(), kUnread);
  for (const ValueId id : graph.outputs) reader[id] = kShared;
  const auto shape_from = [&](size_t node) -> const Shape& {
    return graph.values[graph.nodes[node].outputs[0]].spec.shape;
  };

  std::vector<size_t> groups(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const GraphNode& node = graph.nodes[i];
    groups[i] = i;
    if (node.op->emit) {
      const size_t group = reader[node.outputs[0]];
      if (group < kShared && !is_surely_smaller(shape_from(i), shape_from(group)))
        groups[i] = group;
    }
    const size_t read_by = node.op->emit ? groups[i] : kShared;
    for (const ValueId id : node.inputs) {
      reader[id] = reader[id] == kUnread || reader[id] == read_by ? read_by : kShared;
    }
  }
  return groups;
}

}  // namespace

void fuse_elementwise(Graph& graph) {
  const std::vector<size_t> groups = find_groups(graph);
  std::vector<std::vector<GraphNode>> members(groups.size());
  for (size_t i = 0; i < groups.size(); ++i)
    members[groups[i]].push_back(std::move(graph.nodes[i]));
  graph.nodes.clear();
  for (std::vector<GraphNode>& group : members) {
    if (group.empty()) continue;
    graph.nodes.push_back(group.size() == 1 ? std::move(group[0])
                                            : fuse_nodes(graph, "chain", std::move(group)));
  }
}

}  // namespace feedline
