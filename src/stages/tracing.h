#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "expr/trace.h"

// The functions that stages trace for themselves.
namespace feedline::stages {

// Gives `body` a new trace, and ends that if `body` has not, even when it throws.
template <class Body>
auto with_trace(std::string name, const ElementSpec& inputs, const Body& body) {
  const std::shared_ptr<Trace> trace = Trace::begin(std::move(name), inputs);
  const auto end = [](Trace* open) { open->abandon(); };
  const std::unique_ptr<Trace, decltype(end)> ending(trace.get(), end);
  return body(*trace);
}

// `body` takes the function's arguments, and gives its results. Both are a std::vector<Value>.
template <class Body>
TracedFunction trace_function(std::string name, const ElementSpec& inputs, const Body& body) {
  return with_trace(std::move(name), inputs,
                    [&](Trace& trace) { return trace.finish(body(trace.arguments())); });
}

// A function that only calls `callback`.
inline TracedFunction trace_call(std::string name, const ElementSpec& inputs,
                                 const CallbackPtr& callback, ElementSpec outputs) {
  return trace_function(std::move(name), inputs, [&](const std::vector<Value>& arguments) {
    return apply_op("call", arguments, {{"callback", callback}, {"outputs", std::move(outputs)}});
  });
}

}  // namespace feedline::stages
