#include "expr/graph.h"

#include "expr/op.h"

namespace feedline {
namespace {

template <class Visit>
void for_each_node(const Graph& graph, const Visit& visit) {
  for (const GraphNode& node : graph.nodes) {
    visit(node);
    for (const auto& [name, attr] : node.attrs) {
      if (const auto* nested = std::get_if<GraphPtr>(&attr)) for_each_node(**nested, visit);
    }
  }
}

}  // namespace

ValueId Graph::add_value(ValueInfo info) {
  values.push_back(std::move(info));
  return static_cast<ValueId>(values.size() - 1);
}

ElementSpec Graph::spec_of(const std::vector<ValueId>& ids) const {
  ElementSpec spec;
  for (const ValueId id : ids) spec.push_back(values[id].spec);
  return spec;
}

bool Graph::has_op_with(uint32_t flags) const {
  bool found = false;
  for_each_node(*this, [&](const GraphNode& node) { found = found || node.op->has(flags); });
  return found;
}

bool Graph::draws_without_seed() const {
  bool found = false;
  for_each_node(*this, [&](const GraphNode& node) {
    found = found || (node.op->has(Op::kRandom) && !node.op->has(Op::kUserCode) &&
                      !node.attrs.contains("seed"));
  });
  return found;
}

std::vector<UserCodePtr> Graph::user_code() const {
  std::vector<UserCodePtr> found;
  for_each_node(*this, [&](const GraphNode& node) {
    for (const auto& [key, attr] : node.attrs) {
      if (const auto* callback = std::get_if<CallbackPtr>(&attr)) found.push_back(*callback);
    }
  });
  return found;
}

std::string name_of(const GraphNode& node) {
  if (!node.op->has(Op::kFused)) return std::string(node.op->name);
  std::vector<std::string> parts;
  for (const GraphNode& part : node.attrs.get<GraphPtr>("body")->nodes)
    parts.push_back(name_of(part));
  return join(parts, "+");
}

}  // namespace feedline
