#include <algorithm>
#include <map>
#include <optional>

#include "expr/ops/decoders.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

// Whether the node takes a box of an image, which has three axes or four.
bool is_image_crop(const GraphNode& node) {
  if (node.op->name != "index") return node.op->name == "slice";
  std::string slices = node.attrs.get<std::string>("pattern");
  std::erase(slices, 'e');
  return slices.size() <= 3 && slices.find_first_not_of("0123") == std::string::npos;
}

// Nodes, by their positions: a decoder, the checks of its result's shape, and a reader of that.
using DecoderPath = std::vector<size_t>;

// A path to every reader of a decoder's image. Nothing if more is needed of it than its shape and
// one crop: two crops would each pay for entropy decoding, which is most of the work.
std::optional<std::vector<DecoderPath>> paths_from_decoder(const Graph& graph, size_t decoder) {
  std::map<ValueId, DecoderPath> images = {{graph.nodes[decoder].outputs[0], {decoder}}};
  const auto is_image = [&](ValueId id) { return images.contains(id); };
  std::vector<DecoderPath> paths;
  int crops = 0;
  for (size_t i = decoder + 1; i < graph.nodes.size(); ++i) {
    const GraphNode& node = graph.nodes[i];
    const auto uses = std::ranges::count_if(node.inputs, is_image);
    if (uses == 0) continue;
    if (uses > 1 || !is_image(node.inputs[0])) return std::nullopt;
    DecoderPath path = images[node.inputs[0]];
    path.push_back(i);
    if (node.op->name == "ensure_shape") {
      images[node.outputs[0]] = std::move(path);
    } else if (node.op->name == "shape" || (is_image_crop(node) && ++crops == 1)) {
      paths.push_back(std::move(path));
    } else {
      return std::nullopt;
    }
  }
  // A check that led to no reader would be lost.
  const auto is_on_a_path = [&](const auto& image) {
    return std::ranges::any_of(paths, [&](const DecoderPath& path) {
      return std::ranges::count(path, image.second.back()) != 0;
    });
  };
  if (std::ranges::any_of(graph.outputs, is_image) || !std::ranges::all_of(images, is_on_a_path)) {
    return std::nullopt;
  }
  return paths;
}

// Each reader becomes a node that does its whole path, and the rest of the paths goes.
void fuse_decoder_paths(Graph& graph, const std::vector<DecoderPath>& paths) {
  for (const DecoderPath& path : paths) {
    std::vector<GraphNode> members;
    members.reserve(path.size());
    for (const size_t i : path) members.push_back(graph.nodes[i]);
    graph.nodes[path.back()] = fuse_nodes(graph, "decode_part", std::move(members));
  }
  for (const DecoderPath& path : paths) {
    for (size_t i = 0; i + 1 < path.size(); ++i) graph.nodes[path[i]].op = nullptr;
  }
  std::erase_if(graph.nodes, [](const GraphNode& node) { return !node.op; });
}

}  // namespace

void push_crops_into_decoding(Graph& graph) {
  // From the end, so that removing nodes moves none that is yet to be seen.
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (!is_image_decoder(*graph.nodes[i].op)) continue;
    if (const auto paths = paths_from_decoder(graph, i)) fuse_decoder_paths(graph, *paths);
  }
}

}  // namespace feedline
