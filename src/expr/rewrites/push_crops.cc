#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "expr/ops/decoders.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

// Whether the node takes a box of an image, which has three axes or four.
bool is_image_crop(const GraphNode& node) {
  if (node.op->name != "index") return node.op->name == "slice";
  auto slices = node.attrs.get<std::string>("pattern");
  std::erase(slices, 'e');
  return slices.size() <= 3 && slices.find_first_not_of("0123") == std::string::npos;
}

// Whether the node treats each value of its first input alike, as a cast or a scaling does, so that
// a crop may as well come first.
bool commutes_with_crops(const Graph& graph, const GraphNode& node) {
  const auto is_scalar = [&](ValueId id) { return graph.values[id].spec.shape.rank() == 0; };
  return node.op->emit && std::ranges::all_of(std::span(node.inputs).subspan(1), is_scalar);
}

// Nodes, by their positions: a decoder, then any that check the image's shape or commute with
// crops, and last a shape or a crop.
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
    if (node.op->name == "ensure_shape" || commutes_with_crops(graph, node)) {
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

// Nodes that give the path's result: one for the decoder, the checks and the last node together,
// and after a crop those that it has overtaken.
std::vector<GraphNode> shorten_decoder_path(Graph& graph, const DecoderPath& path) {
  std::vector<GraphNode> members;
  std::vector<GraphNode> nodes;
  for (const size_t i : path) (graph.nodes[i].op->emit ? nodes : members).push_back(graph.nodes[i]);
  const ValueId result = members.back().outputs[0];
  const auto spec_of = [&](ValueId id) { return graph.values[id].spec; };
  ValueId image = members.front().outputs[0];
  const auto append = [&](GraphNode& node, const TensorSpec& output) {
    node.inputs[0] = image;
    image = node.outputs[0] = graph.add_value({.spec = output});
  };

  for (GraphNode& node : std::span(members).subspan(1)) {
    append(node, {spec_of(node.op->name == "shape" ? result : image).dtype,
                  spec_of(node.outputs[0]).shape});
  }
  if (members.back().op->name == "shape") nodes.clear();
  for (GraphNode& node : nodes)
    append(node, {spec_of(node.outputs[0]).dtype, spec_of(result).shape});
  nodes.insert(nodes.begin(), fuse_nodes(graph, "decode_part", std::move(members)));
  nodes.back().outputs[0] = result;
  return nodes;
}

void replace_decoder_paths(Graph& graph, const std::vector<DecoderPath>& paths) {
  std::map<size_t, std::vector<GraphNode>> replacements;
  for (const DecoderPath& path : paths) {
    for (const size_t i : path) replacements.try_emplace(i);
    replacements[path.back()] = shorten_decoder_path(graph, path);
  }
  for (const auto& [i, nodes] : std::views::reverse(replacements)) {
    const auto place = graph.nodes.erase(graph.nodes.begin() + static_cast<ptrdiff_t>(i));
    graph.nodes.insert(place, nodes.begin(), nodes.end());
  }
}

}  // namespace

void push_crops_into_decoding(Graph& graph) {
  // From the end, so that replacing nodes moves none that is yet to be seen.
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (!is_image_decoder(*graph.nodes[i].op)) continue;
    if (const auto paths = paths_from_decoder(graph, i)) replace_decoder_paths(graph, *paths);
  }
}

}  // namespace feedline
