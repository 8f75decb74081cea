#pragma once

#include <memory>
#include <vector>

#include "expr/trace.h"
#include "feedline/dataset.h"
#include "plan/stage.h"

// Between the public types and the engine's own.
namespace feedline {

struct ExprAccess {
  static Expr wrap(Value value) { return Expr(std::make_shared<const Value>(std::move(value))); }
  static Exprs wrap(const std::vector<Value>& values);

  // A literal gets its default dtype.
  static Value value_of(const Expr& expr);
  static std::vector<Value> values_of(const Exprs& exprs);
  // The literals get the dtype of the first that is not one.
  static std::vector<Value> alike(const Exprs& exprs);
};

struct DatasetAccess {
  static const StagePtr& stage_of(const Dataset& dataset) { return dataset.stage_; }
  static Dataset wrap(StagePtr stage) { return Dataset(std::move(stage)); }
};

// Abandons a trace if its function throws.
class OpenTrace {
 public:
  explicit OpenTrace(std::shared_ptr<Trace> trace) : trace_(std::move(trace)) {}
  OpenTrace(const OpenTrace&) = delete;
  OpenTrace& operator=(const OpenTrace&) = delete;
  ~OpenTrace() { trace_->abandon(); }

  Trace& operator*() const { return *trace_; }
  Exprs arguments() const { return ExprAccess::wrap(trace_->arguments()); }
  TracedFunction finish(const Exprs& outputs) const {
    return trace_->finish(ExprAccess::values_of(outputs));
  }

 private:
  std::shared_ptr<Trace> trace_;
};

}  // namespace feedline
