#include "expr/steps.h"

#include <algorithm>
#include <unordered_map>

#include "expr/graph_wire.h"
#include "expr/op.h"

namespace feedline::steps {
namespace {

bool is_same_attr(const Attr& a, const Attr& b, bool by_description) {
  if (a == b) return true;
  if (a.index() != b.index()) return false;
  if (const auto* graph = std::get_if<GraphPtr>(&a)) {
    const Graph& other = *std::get<GraphPtr>(b);
    return fingerprint(**graph) == fingerprint(other) &&
           (by_description || (*graph)->user_code() == other.user_code());
  }
  const auto* callback = std::get_if<CallbackPtr>(&a);
  return by_description && callback &&
         (*callback)->describe() == std::get<CallbackPtr>(b)->describe();
}

class Replayer {
 public:
  std::vector<Value> run(const Block& block) {
    for (const Step& step : block.steps) {
      const std::vector<Value> inputs = values_of(step.inputs);
      std::vector<Value> outputs;
      if (step.arms.empty()) {
        outputs = apply_op(step.op->name, inputs, step.attrs);
      } else {
        const TracedFunction if_true = trace_arm(step.arms[0]);
        outputs = apply_cond(inputs[0], if_true, trace_arm(step.arms[1]));
      }
      for (size_t i = 0; i < outputs.size(); ++i) {
        values_.emplace(step.outputs[i], with_shape(outputs[i], step.outputs[i]->spec.shape));
      }
    }
    return values_of(block.results);
  }

 private:
  TracedFunction trace_arm(const Block& arm) {
    const std::shared_ptr<Trace> trace = Trace::begin_branch();
    try {
      return trace->finish(run(arm));
    } catch (...) {
      trace->abandon();
      throw;
    }
  }

  // A shared step may read a cond where each run had a constant, and so infer less than they did.
  static Value with_shape(const Value& value, const Shape& known) {
    if (value.spec().shape == known || !known.has_rank()) return value;
    const std::vector<int64_t> dims(known.begin(), known.end());
    return apply_op("ensure_shape", {&value, 1}, {{"shape", dims}})[0];
  }

  std::vector<Value> values_of(const std::vector<Name>& names) const {
    std::vector<Value> values;
    values.reserve(names.size());
    for (const Name& name : names) values.push_back(name->given ? *name->given : values_.at(name));
    return values;
  }

  std::unordered_map<Name, Value> values_;
};

}  // namespace

Block block_of(const Graph& graph, std::span<const Name> inputs, const ConstantNamer& constants) {
  std::vector<Name> names(graph.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) names[graph.inputs[i]] = inputs[i];
  const auto names_of = [&](const std::vector<ValueId>& ids) {
    std::vector<Name> found;
    found.reserve(ids.size());
    for (const ValueId id : ids) {
      const ValueInfo& info = graph.values[id];
      if (!names[id]) {
        names[id] = info.constant ? constants(info.constant)
                                  : std::make_shared<Symbol>(Symbol{.spec = info.spec});
      }
      found.push_back(names[id]);
    }
    return found;
  };

  Block block;
  for (const GraphNode& node : graph.nodes) {
    Step step{node.op, node.attrs, names_of(node.inputs), names_of(node.outputs)};
    if (step.attrs.contains("ordinal")) step.attrs["ordinal"] = int64_t{0};
    if (node.op->name == "cond") {
      std::span<const Name> captures = std::span(step.inputs).subspan(1);
      for (const char* key : {"if_true", "if_false"}) {
        const auto arm = node.attrs.get<GraphPtr>(key);
        step.arms.push_back(block_of(*arm, captures.first(arm->inputs.size()), constants));
        captures = captures.subspan(arm->inputs.size());
      }
      step.attrs.clear();
      step.inputs.resize(1);
    }
    block.steps.push_back(std::move(step));
  }
  block.results = names_of(graph.outputs);
  return block;
}

std::vector<Value> replay(const Block& block) { return Replayer().run(block); }

bool have_same_form(const Step& a, const Step& b, bool by_description) {
  const auto same_attr = [&](const auto& x, const auto& y) {
    return x.first == y.first && is_same_attr(x.second, y.second, by_description);
  };
  const auto same_arm = [&](const Block& x, const Block& y) {
    return x.results.size() == y.results.size() &&
           std::ranges::equal(x.steps, y.steps, [&](const Step& p, const Step& q) {
             return have_same_form(p, q, by_description);
           });
  };
  return a.op == b.op && a.inputs.size() == b.inputs.size() &&
         a.outputs.size() == b.outputs.size() && std::ranges::equal(a.attrs, b.attrs, same_attr) &&
         std::ranges::equal(a.arms, b.arms, same_arm);
}

void visit_pairs(Step& a, const Step& b, const PairVisitor& visitor) {
  for (size_t i = 0; i < a.inputs.size(); ++i) visitor.use(a.inputs[i], b.inputs[i], &b);
  for (size_t arm = 0; arm < a.arms.size(); ++arm) {
    Block& ours = a.arms[arm];
    const Block& theirs = b.arms[arm];
    for (size_t i = 0; i < ours.steps.size(); ++i) {
      visit_pairs(ours.steps[i], theirs.steps[i], visitor);
    }
    for (size_t i = 0; i < ours.results.size(); ++i) {
      visitor.use(ours.results[i], theirs.results[i], nullptr);
    }
  }
  for (size_t i = 0; i < a.outputs.size(); ++i) visitor.define(a.outputs[i], b.outputs[i]);
}

}  // namespace feedline::steps
