#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/graph.h"

namespace feedline {

class Trace;

// A tensor that is either concrete, or symbolic: a value in a function that is being traced.
class Value {
 public:
  explicit Value(const Tensor& tensor) : info_(ValueInfo::of(tensor)) {}

  const ValueInfo& info() const { return info_; }
  const TensorSpec& spec() const { return info_.spec; }
  bool is_symbolic() const { return trace_ != nullptr; }

  // Throws for a symbolic value.
  const Tensor& tensor() const;

  // Of a symbolic value.
  Trace& trace() const { return *trace_; }

 private:
  friend class Trace;
  Value(std::shared_ptr<Trace> trace, ValueId id, ValueInfo info);

  ValueInfo info_;
  std::shared_ptr<Trace> trace_;
  ValueId id_ = -1;
};

// Runs the op now if its inputs are concrete, and otherwise adds it to this thread's open trace.
// Ops that draw, read files, call user code or assert join an open trace whatever their inputs.
std::vector<Value> apply_op(std::string_view name, std::span<const Value> inputs, Attrs attrs = {});

// Stands for one traced function that returns a dataset. The stages of that dataset use it to find
// the values that they take from the function, which differ for each outer element.
struct Scope {};
using ScopePtr = std::shared_ptr<const Scope>;

// Component `index` of the values that the function of `scope` gives its dataset.
struct Binding {
  ScopePtr scope;
  int index = 0;
};

struct TracedFunction {
  GraphPtr graph;
  // Values of enclosing traces that it reads. They are its last inputs.
  std::vector<Value> captures;
};

// Records a function. Traces nest, and each is used on the thread that began it.
class Trace : public std::enable_shared_from_this<Trace> {
 public:
  // Opens a trace on this thread. End it with finish() or abandon().
  static std::shared_ptr<Trace> begin(std::string name, const ElementSpec& inputs);
  // The same, for a branch of cond in the current trace.
  static std::shared_ptr<Trace> begin_branch();

  // The innermost open trace of this thread, or null.
  static Trace* current();

  std::vector<Value> arguments();

  // Lets a stage that is built inside this function use one of the function's symbolic values.
  Binding bind(const Value& value);
  const ScopePtr& scope() const { return scope_; }
  // The bound values, in order: the outputs of a function that returns a dataset.
  std::vector<Value> bound_values();

  TracedFunction finish(std::span<const Value> outputs);
  // Does nothing after finish().
  void abandon();

 private:
  friend std::vector<Value> apply_op(std::string_view, std::span<const Value>, Attrs);

  Trace() = default;
  Value value_of(ValueId id);
  ValueId id_of(const Value& value);
  void require_open() const;
  std::vector<Value> add(const Op& op, std::span<const Value> inputs, Attrs attrs,
                         std::vector<ValueInfo> outputs);

  Graph graph_;
  size_t num_arguments_ = 0;
  std::shared_ptr<int64_t> num_draws_;  // Shared by a function and its branches.
  std::vector<Value> captures_;
  std::map<std::pair<const Trace*, ValueId>, ValueId> captured_;
  std::vector<ValueId> bound_;
  ScopePtr scope_ = std::make_shared<Scope>();
};

// This thread's open traces, outermost first.
std::vector<std::shared_ptr<Trace>> list_open_traces();

// Which branch a concrete predicate chooses. Throws unless it is one bool.
bool cond_choice(const Tensor& predicate);

// Lazy choice between two traced functions of no arguments, which must give matching outputs.
std::vector<Value> apply_cond(const Value& predicate, const TracedFunction& if_true,
                              const TracedFunction& if_false);

}  // namespace feedline
