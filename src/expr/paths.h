#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "expr/trace.h"
#include "feedline/error.h"

// How a function that branches in the host language becomes one graph: it is run once for each way
// through it, and the runs are joined with cond.
namespace feedline {

// Records in the current trace that the run now depends on `predicate`, which is one bool.
void mark_decision(const Value& predicate);

// How a run ends if it raises. Elements that take its way get this error.
struct PathFailure {
  Code code = Code::kUnknown;
  std::string message;
};

// A result of a run: one of its function's outputs, or a concrete value.
using PathResult = std::variant<size_t, Value>;
using PathEnding = std::variant<std::vector<PathResult>, PathFailure>;

// The runs of one function, inside the current trace. Each is a traced function of no arguments.
class Paths {
 public:
  Paths();
  Paths(const Paths&) = delete;
  Paths& operator=(const Paths&) = delete;
  ~Paths();

  // `answers` has the answer that each mark_decision() got. Returns false if the run did anything
  // else than an earlier one that had the same answers so far. A run may be added again to check
  // it.
  bool add(const TracedFunction& run, const std::vector<bool>& answers);

  // Adds the work of all runs to the current trace, and gives the results. Every decision must have
  // had both answers. `endings` has an entry for each distinct run, in order; not all are failures.
  //
  // Work before a decision is done once, and so is work that both of its outcomes end with.
  std::vector<Value> join(std::span<const PathEnding> endings);

 private:
  class Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace feedline
