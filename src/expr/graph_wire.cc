#include "expr/graph_wire.h"

#include <algorithm>

#include "base/dtypes.h"
#include "expr/op.h"
#include "kernels/lookup_table.h"

namespace feedline {
namespace {

constexpr int kMaxStoredNesting = 64;

// What comes next in a graph's list of constants.
enum class StoredConstant : uint8_t { kEnd = 0, kTensor = 1, kTable = 2, kEarlierTable = 3 };

// Values are numbered as they are defined: inputs, then constants, then each node's outputs.
class GraphWriter {
 public:
  // Unless it `is_whole` it serves a fingerprint. Then the digest in a lookup table's handle stands
  // for its contents, and the text of a raise, which may differ between processes, is left out.
  GraphWriter(Writer& out, UserCodeTable& table, bool is_whole = true)
      : out_(out), table_(table), is_whole_(is_whole) {}

  void write(const Graph& graph) {
    std::vector<uint64_t> numbers(graph.values.size());
    uint64_t next = 0;
    const auto write_ids = [&](const std::vector<ValueId>& ids) {
      out_.count(ids.size());
      for (const ValueId id : ids) out_.count(numbers[id]);
    };
    out_.spec(graph.spec_of(graph.inputs));
    for (const ValueId id : graph.inputs) numbers[id] = next++;
    for (size_t id = 0; id < graph.values.size(); ++id) {
      if (!graph.values[id].constant) continue;
      write_constant(graph.values[id].constant);
      numbers[id] = next++;
    }
    write(StoredConstant::kEnd);
    out_.count(graph.nodes.size());
    for (const GraphNode& node : graph.nodes) {
      out_.string(node.op->name);
      if (is_whole_ || node.op->name != "raise") write(node.attrs);
      write_ids(node.inputs);
      for (const ValueId id : node.outputs) numbers[id] = next++;
    }
    write_ids(graph.outputs);
  }

  void write(const Attrs& attrs) {
    out_.count(attrs.size());
    for (const auto& [name, attr] : attrs) {
      out_.string(name);
      out_.count(attr.index());
      std::visit(*this, attr);
    }
  }

  void operator()(int64_t value) { out_.integer(value); }
  void operator()(const std::vector<int64_t>& values) {
    out_.count(values.size());
    for (const int64_t value : values) out_.integer(value);
  }
  void operator()(const std::string& value) { out_.string(value); }
  void operator()(DType value) { out_.count(static_cast<uint64_t>(value)); }
  void operator()(const ElementSpec& value) { out_.spec(value); }
  void operator()(const GraphPtr& value) { write(*value); }
  void operator()(const CallbackPtr& value) { write_user_code(out_, table_, value); }

 private:
  void write(StoredConstant kind) { out_.count(static_cast<uint64_t>(kind)); }

  void write_constant(const Tensor& constant) {
    const LookupTable* lookup = is_whole_ ? LookupTable::of(constant) : nullptr;
    if (!lookup) {
      write(StoredConstant::kTensor);
      out_.tensor(constant);
    } else if (const auto earlier = std::ranges::find(lookups_, lookup);
               earlier != lookups_.end()) {
      write(StoredConstant::kEarlierTable);
      out_.count(earlier - lookups_.begin());
    } else {
      write(StoredConstant::kTable);
      out_.tensor(lookup->keys());
      out_.tensor(lookup->values());
      lookups_.push_back(lookup);
    }
  }

  Writer& out_;
  UserCodeTable& table_;
  bool is_whole_;
  std::vector<const LookupTable*> lookups_;
};

class GraphReader {
 public:
  GraphReader(Reader& in, const UserCodeTable& table) : in_(in), table_(table) {}

  std::shared_ptr<Graph> read() {
    if (++depth_ > kMaxStoredNesting) damaged("functions nest too deep");
    auto graph = std::make_shared<Graph>();
    for (const TensorSpec& spec : in_.spec()) {
      graph->inputs.push_back(graph->add_value({.spec = spec}));
    }
    while (const Tensor constant = read_constant()) graph->add_value(ValueInfo::of(constant));
    graph->nodes.resize(in_.length());
    for (GraphNode& node : graph->nodes) {
      node.op = &find_op(in_.string());
      node.attrs = read_attrs();
      node.inputs = read_ids(*graph);
      for (ValueInfo& info : infer_outputs(*node.op, OpUse::of(*graph, node))) {
        info.constant = {};
        node.outputs.push_back(graph->add_value(std::move(info)));
      }
    }
    graph->outputs = read_ids(*graph);
    --depth_;
    return graph;
  }

  Attrs read_attrs() {
    Attrs attrs;
    for (size_t left = in_.length(); left > 0; --left) {
      const std::string name(in_.string());
      attrs[name] = read_attr();
    }
    return attrs;
  }

 private:
  // One that holds nothing at the end of the list.
  Tensor read_constant() {
    constexpr auto kLast = static_cast<int64_t>(StoredConstant::kEarlierTable);
    const auto kind = static_cast<StoredConstant>(in_.index(kLast + 1));
    if (kind == StoredConstant::kEnd) return {};
    if (kind == StoredConstant::kTensor) return in_.tensor();
    if (kind == StoredConstant::kEarlierTable) return lookups_[in_.index(std::ssize(lookups_))];
    const Tensor keys = in_.tensor();
    return lookups_.emplace_back(LookupTable::make(keys, in_.tensor()));
  }

  std::vector<ValueId> read_ids(const Graph& graph) {
    std::vector<ValueId> ids(in_.length());
    for (ValueId& id : ids) id = static_cast<ValueId>(in_.index(std::ssize(graph.values)));
    return ids;
  }

  Attr read_attr() {
    switch (in_.index(std::variant_size_v<Attr>)) {
      case 0:
        return in_.integer();
      case 1: {
        std::vector<int64_t> values(in_.length());
        for (int64_t& value : values) value = in_.integer();
        return values;
      }
      case 2:
        return std::string(in_.string());
      case 3:
        return dtype_from_number(in_.index());
      case 4:
        return in_.spec();
      case 5:
        return read();
      default:
        return read_user_code<Callback>(in_, table_);
    }
  }

  Reader& in_;
  const UserCodeTable& table_;
  std::vector<Tensor> lookups_;
  int depth_ = 0;
};

}  // namespace

void write_user_code(Writer& out, UserCodeTable& table, const UserCodePtr& code) {
  out.count(table.size());
  table.push_back(code);
}

void write_attrs(Writer& out, UserCodeTable& table, const Attrs& attrs) {
  GraphWriter(out, table).write(attrs);
}

Attrs read_attrs(Reader& in, const UserCodeTable& table) {
  return GraphReader(in, table).read_attrs();
}

void write_graph(Writer& out, UserCodeTable& table, const Graph& graph) {
  out.string(graph.name);
  GraphWriter(out, table).write(graph);
}

GraphPtr read_graph(Reader& in, const UserCodeTable& table) {
  const std::string_view name = in.string();
  std::shared_ptr<Graph> graph = GraphReader(in, table).read();
  graph->name = name;
  return graph;
}

uint64_t fingerprint(const Graph& graph) {
  Writer out;
  UserCodeTable table;
  GraphWriter(out, table, /*is_whole=*/false).write(graph);
  for (const UserCodePtr& code : table) out.string(code->describe());
  return hash_bytes(out.take());
}

}  // namespace feedline
