#pragma once

#include <span>

#include "expr/graph.h"

// Passes over a graph. None changes a byte of its results.
namespace feedline {

// Map fusion: one graph in which each function's outputs are the next one's inputs.
Graph compose(std::span<const GraphPtr> functions);

// Runs those of the passes below that `rewriting` allows, on nested graphs too.
void rewrite(Graph& graph, Rewriting rewriting);

// Removes the nodes whose outputs nothing reads, unless they have effects.
void drop_unused(Graph& graph);

// Makes each parse of Examples skip the features that nothing reads. Run drop_unused() first.
void narrow_parses(Graph& graph);

// Where all that is read of a decoded image is its shape and one crop, reads the shape from the
// header and decodes only the crop. Damage in the rest of the file may then go unseen.
void push_crops_into_decoding(Graph& graph);

// Replaces each tree of element-wise nodes with one node that runs them tile by tile.
void fuse_elementwise(Graph& graph);

// Replaces each run of crops, flips, pads, transposes, resizes and per-pixel work on one image with
// one node that makes the result in a single pass. It comes after fuse_elementwise().
void fold_geometry(Graph& graph);

// For passes: a node of `op` whose "body" is `members`, and whose output is the last one's.
GraphNode fuse_nodes(const Graph& graph, std::string_view op, std::vector<GraphNode> members);

}  // namespace feedline
