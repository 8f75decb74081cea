#include <algorithm>
#include <set>

#include "expr/picture_step.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

// For each value, how many nodes and outputs need more of it than its shape.
std::vector<int> count_pixel_readers(const Graph& graph) {
  std::vector<int> readers(graph.values.size());
  for (const ValueId id : graph.outputs) ++readers[id];
  for (const GraphNode& node : graph.nodes) {
    if (node.op->name == "shape") continue;
    for (const ValueId id : std::set(node.inputs.begin(), node.inputs.end())) ++readers[id];
  }
  return readers;
}

// The runs of nodes in which each has a step, and is the only one to read the pixels of the one
// before.
class PictureRuns {
 public:
  explicit PictureRuns(const Graph& graph) : links_(graph.values.size()) {
    const std::vector<int> pixel_readers = count_pixel_readers(graph);
    for (const GraphNode& node : graph.nodes) {
      const std::optional<NodeStep> step = step_of(graph, node);
      if (!step) continue;
      Link& link = links_[node.outputs[0]];
      link.producer = &node;
      link.moves_pixels = !node.op->emit && !node.op->has(Op::kView);
      if (links_[step->image].producer && pixel_readers[step->image] == 1) {
        link.previous = step->image;
        link.moves_pixels = link.moves_pixels || links_[step->image].moves_pixels;
      }
    }
    // Element-wise nodes alone gain nothing, so a run counts only if something in it does more.
    for (size_t i = graph.nodes.size(); i-- > 0;) {
      for (const ValueId id : graph.nodes[i].outputs) {
        const Link& link = links_[id];
        if (link.previous && (link.moves_pixels || link.is_inner)) {
          links_[*link.previous].is_inner = true;
        }
      }
    }
  }

  // Whether the value lies inside a run, and so is never made.
  bool is_inner(ValueId id) const { return links_[id].is_inner; }

  // The nodes of the run, up to the one that gives `id`. Empty if that has no step.
  std::vector<GraphNode> up_to(ValueId id) const {
    if (!links_[id].producer) return {};
    std::vector<GraphNode> members = {*links_[id].producer};
    for (auto at = links_[id].previous; at && is_inner(*at); at = links_[*at].previous) {
      members.push_back(*links_[*at].producer);
    }
    std::ranges::reverse(members);
    return members;
  }

 private:
  struct Link {
    const GraphNode* producer = nullptr;  // Null unless it has a step.
    std::optional<ValueId> previous;
    bool moves_pixels = false;  // Of the run so far.
    bool is_inner = false;
  };

  std::vector<Link> links_;  // By value.
};

}  // namespace

void fold_geometry(Graph& graph) {
  const PictureRuns runs(graph);
  std::vector<GraphNode> nodes;
  for (const GraphNode& node : graph.nodes) {
    std::vector<GraphNode> members;
    if (node.op->name == "shape" && runs.is_inner(node.inputs[0])) {
      members = runs.up_to(node.inputs[0]);
      members.push_back(node);
      nodes.push_back(fuse_nodes(graph, "folded_shape", std::move(members)));
      continue;
    }
    if (node.outputs.size() == 1) {
      if (runs.is_inner(node.outputs[0])) continue;
      members = runs.up_to(node.outputs[0]);
    }
    nodes.push_back(members.size() > 1 ? fuse_nodes(graph, "folded_geometry", std::move(members))
                                       : node);
  }
  graph.nodes = std::move(nodes);
}

}  // namespace feedline
