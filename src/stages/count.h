#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expr/trace.h"
#include "plan/plan_wire.h"

namespace feedline::stages {

// An integer argument of a stage: a constant, or a value of the outer element.
class Count {
 public:
  Count(int64_t value) : value_(value) {}  // NOLINT(google-explicit-constructor)
  // From an integer scalar. `what` names the argument in errors.
  Count(const Value& value, std::string_view what);

  std::optional<int64_t> constant() const;
  int64_t get(const Context& context) const;
  // Null for a constant.
  const Scope* scope() const { return binding_.scope.get(); }

  std::string to_string() const;
  void write(PlanWriter& out) const;
  static Count read(PlanReader& in);

 private:
  int64_t value_ = 0;
  Binding binding_;
};

// Returns `value`, or throws if it is below `least`.
int64_t at_least(int64_t least, int64_t value, std::string_view what);

// Throws unless it is absent, positive or kAutotune.
void check_parallel_calls(std::optional<int64_t> parallel_calls);

// Makes a stage, and opens any error with `name`.
template <class T, class... Args>
StagePtr make_stage(std::string_view name, Args&&... args) {
  return in_context(name, [&] { return std::make_shared<T>(std::forward<Args>(args)...); });
}

}  // namespace feedline::stages
