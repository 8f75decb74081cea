#include <algorithm>

#include "expr/feature_spec.h"
#include "expr/op.h"
#include "expr/rewrites/rewrites.h"

namespace feedline {
namespace {

bool parses_examples(const Op& op) {
  return op.name == "parse_single_example" || op.name == "parse_example" ||
         op.name == "parse_single_sequence_example";
}

void keep_read_features(GraphNode& parse, const std::vector<bool>& is_read) {
  GraphNode narrow = parse;
  narrow.inputs.resize(1);
  narrow.outputs.clear();
  std::vector<FeatureSpec> kept;
  auto input = parse.inputs.begin() + 1;
  auto output = parse.outputs.begin();
  for (const FeatureSpec& feature : read_feature_specs(parse.attrs)) {
    const std::span<const ValueId> outputs(output, feature.num_outputs());
    if (std::ranges::any_of(outputs, [&](ValueId id) -> bool { return is_read[id]; })) {
      kept.push_back(feature);
      if (feature.has_default()) narrow.inputs.push_back(*input);
      for (const ValueId id : outputs) narrow.outputs.push_back(id);
    }
    if (feature.has_default()) ++input;
    output += std::ssize(outputs);
  }
  narrow.attrs = feature_attrs(kept);
  parse = std::move(narrow);
}

}  // namespace

void narrow_parses(Graph& graph) {
  std::vector<bool> is_read(graph.values.size());
  for (const ValueId id : graph.outputs) is_read[id] = true;
  for (const GraphNode& node : graph.nodes) {
    for (const ValueId id : node.inputs) is_read[id] = true;
  }
  for (GraphNode& node : graph.nodes) {
    if (parses_examples(*node.op)) keep_read_features(node, is_read);
  }
}

}  // namespace feedline
