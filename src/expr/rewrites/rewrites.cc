#include "expr/rewrites/rewrites.h"

#include <map>

#include "expr/op.h"

namespace feedline {

Graph compose(std::span<const GraphPtr> functions) {
  Graph whole = *functions[0];
  for (int segment = 1; const GraphPtr& function : functions.subspan(1)) {
    constexpr ValueId kUnmapped = -1;
    std::vector<ValueId> mapped(function->values.size(), kUnmapped);
    for (size_t i = 0; i < function->inputs.size(); ++i) {
      mapped[function->inputs[i]] = whole.outputs[i];
    }
    const auto translate = [&](std::vector<ValueId>& ids) {
      for (ValueId& id : ids) {
        if (mapped[id] == kUnmapped) mapped[id] = whole.add_value(function->values[id]);
        id = mapped[id];
      }
    };
    for (GraphNode node : function->nodes) {
      translate(node.inputs);
      translate(node.outputs);
      node.first_segment = node.segment = segment;
      whole.nodes.push_back(std::move(node));
    }
    whole.outputs = function->outputs;
    translate(whole.outputs);
    ++segment;
  }
  return whole;
}

void rewrite(Graph& graph, Rewriting rewriting) {
  if (rewriting == Rewriting::kOff) return;
  if (rewriting == Rewriting::kFull) {
    drop_unused(graph);
    narrow_parses(graph);
  }
  for (GraphNode& node : graph.nodes) {
    for (auto& [name, attr] : node.attrs) {
      if (auto* nested = std::get_if<GraphPtr>(&attr)) {
        auto copy = std::make_shared<Graph>(**nested);
        rewrite(*copy, rewriting);
        *nested = std::move(copy);
      }
    }
  }
  if (rewriting == Rewriting::kFull) push_crops_into_decoding(graph);
  fuse_elementwise(graph);
  fold_geometry(graph);
}

GraphNode fuse_nodes(const Graph& graph, std::string_view op, std::vector<GraphNode> members) {
  GraphNode fused;
  fused.op = &find_op(op);
  fused.outputs = members.back().outputs;
  fused.first_segment = members.front().first_segment;
  fused.segment = members.back().segment;

  auto body = std::make_shared<Graph>();
  std::map<ValueId, ValueId> inner;
  for (GraphNode& member : members) {
    for (ValueId& id : member.inputs) {
      if (!inner.contains(id)) {
        inner[id] = body->add_value(graph.values[id]);
        body->inputs.push_back(inner[id]);
        fused.inputs.push_back(id);
      }
      id = inner[id];
    }
    ValueId& output = member.outputs[0];
    inner[output] = body->add_value(graph.values[output]);
    output = inner[output];
  }
  body->outputs = members.back().outputs;
  body->nodes = std::move(members);
  fused.attrs["body"] = std::move(body);
  return fused;
}

}  // namespace feedline
