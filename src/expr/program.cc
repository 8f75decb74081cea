#include "expr/program.h"

#include <algorithm>

#include "base/host_lock.h"
#include "expr/rewrites/rewrites.h"
#include "io/file.h"

namespace feedline {
namespace {

bool works_on_stacked_rows(const Graph& graph) {
  const auto is_static = [&](ValueId id) { return graph.values[id].spec.shape.is_static(); };
  const auto is_constant = [&](ValueId id) { return static_cast<bool>(graph.values[id].constant); };
  const auto rank_of = [&](ValueId id) { return graph.values[id].spec.shape.rank(); };
  const auto can_stack = [&](ValueId id) { return is_static(id) && rank_of(id) < Shape::kMaxRank; };
  if (!std::ranges::all_of(graph.inputs, can_stack)) return false;
  if (std::ranges::any_of(graph.outputs, is_constant)) return false;
  return std::ranges::all_of(graph.nodes, [&](const GraphNode& node) {
    // Broadcasting aligns the last axes, so a new first axis lines up only between equal ranks.
    return node.op->emit && can_stack(node.outputs[0]) &&
           !std::ranges::all_of(node.inputs, is_constant) &&
           std::ranges::all_of(node.inputs, [&](ValueId id) {
             return is_constant(id) || rank_of(id) == rank_of(node.outputs[0]);
           });
  });
}

}  // namespace

Program::Program(GraphPtr graph)
    : graph_(std::move(graph)), maps_rows_(works_on_stacked_rows(*graph_)) {
  place_outputs();
  find_last_uses();
}

void Program::place_outputs() {
  std::vector<const GraphNode*> producer(graph_->values.size());
  std::vector<int> readers(graph_->values.size());
  for (const GraphNode& node : graph_->nodes) {
    for (const ValueId id : node.outputs) producer[id] = &node;
    for (const ValueId id : node.inputs) ++readers[id];
  }
  for (const ValueId id : graph_->outputs) ++readers[id];

  // A reshape of a value that nothing else reads lets that value be born in the output too.
  for (ValueId id : graph_->outputs) {
    std::vector<ValueId>& placed = born_in_output_.emplace_back();
    while (const GraphNode* node = std::exchange(producer[id], nullptr)) {
      placed.push_back(id);
      if (!node->op->has(Op::kView) || readers[node->inputs[0]] != 1) break;
      id = node->inputs[0];
    }
  }
}

void Program::find_last_uses() {
  constexpr int kNever = -1;
  std::vector<int> last_use(graph_->values.size(), kNever);
  for (int i = 0; const GraphNode& node : graph_->nodes) {
    for (const ValueId id : node.inputs) {
      if (last_use[id] != kNever) last_use[id] = i;
    }
    for (const ValueId id : node.outputs) last_use[id] = i;
    ++i;
  }
  for (const std::vector<ValueId>& placed : born_in_output_) {
    for (const ValueId id : placed) last_use[id] = kNever;
  }
  dead_after_.resize(graph_->nodes.size());
  for (size_t id = 0; id < last_use.size(); ++id) {
    if (last_use[id] != kNever) dead_after_[last_use[id]].push_back(static_cast<ValueId>(id));
  }
}

ProgramPtr compile(std::span<const GraphPtr> functions, Rewriting rewriting) {
  Graph graph = compose(functions);
  rewrite(graph, rewriting);
  return std::make_shared<Program>(std::make_shared<Graph>(std::move(graph)));
}

Frame::Frame(ProgramPtr program)
    : program_(std::move(program)),
      own_(program_->graph().values.size()),
      outputs_(program_->graph().outputs.size()) {
  const Graph& graph = program_->graph();
  table_.reserve(own_.size());
  for (size_t id = 0; id < own_.size(); ++id) {
    if (graph.values[id].constant) own_[id].assign(graph.values[id].constant);
    table_.push_back(&own_[id]);
  }
  kernels_.reserve(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) {
    kernels_.push_back(node.op->prepare(OpUse::of(graph, node)));
  }
}

void Frame::run(const DrawKeys* keys, uint64_t draw, std::span<OpTiming> timings) {
  const Program& program = *program_;
  const Graph& graph = program.graph();
  const bool timed = !timings.empty();
  Clock::time_point start = timed ? Clock::now() : Clock::time_point();
  try {
    for (position_ = 0; position_ < kernels_.size(); ++position_) {
      const GraphNode& node = graph.nodes[position_];
      if (host_lock::is_parked() && is_long(node)) host_lock::release();
      kernels_[position_](Call(table_, node, keys + node.segment, draw));
      if (timed) {
        const Clock::time_point end = Clock::now();
        timings[position_] = {end - std::exchange(start, end), 0};
        for (const ValueId id : node.outputs) {
          timings[position_].bytes += static_cast<int64_t>(table_[id]->value().memory_size());
        }
      }
      for (const ValueId id : program.dead_after_[position_]) own_[id].trim();
    }
  } catch (Error& error) {
    const GraphNode& node = failed_node();
    if (node.op->has(Op::kUserCode)) throw;
    if (!node.inputs.empty()) name_source_file(table_[node.inputs[0]]->value(), error);
    error.prefix(name_of(node));
    throw;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (program.born_in_output_[i].empty()) outputs_[i]->assign(table_[graph.outputs[i]]->value());
  }
}

// Whether a native op may take long enough that Python should run meanwhile.
bool Frame::is_long(const GraphNode& node) const {
  constexpr size_t kLongInput = size_t{64} << 10;
  constexpr size_t kLongEncodedInput = size_t{4} << 10;
  if (node.inputs.empty() || node.op->has(Op::kUserCode | Op::kView)) return false;
  if (node.op->has(Op::kIo)) return true;
  const Tensor& first = table_[node.inputs[0]]->value();
  if (first.dtype() == DType::kString) return first.memory_size() >= kLongEncodedInput;
  return first.byte_size() >= kLongInput;
}

}  // namespace feedline
