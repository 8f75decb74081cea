#include "api/inspect/sweep.h"

#include "base/fail.h"

namespace feedline {
namespace {

StagePtr with_leading_count(StagePtr dataset) {
  const ElementSpec& spec = dataset->spec();
  if (spec.empty() || spec[0] != TensorSpec{DType::kInt64, Shape()}) {
    fail(Code::kWrongType, "an element must start with an int64 scalar, got {}", describe(spec));
  }
  return dataset;
}

}  // namespace

Sweep::Sweep(StagePtr dataset, const Options& options)
    : iteration_(with_leading_count(std::move(dataset)), options, EpochChoice{}) {}

std::optional<Sweep::Fault> Sweep::advance(Nanos time, const std::function<void()>& poll) {
  constexpr int64_t kElementsBetweenClocks = 32;
  const Clock::time_point deadline = Clock::now() + time;
  while (!has_ended_) {
    try {
      const std::optional<Element> element = iteration_.next(poll);
      has_ended_ = !element;
      if (!element) break;
      sum_ += *(*element)[0].data<int64_t>();
      if (++elements_ % kElementsBetweenClocks == 0 && Clock::now() >= deadline) break;
    } catch (const Error& error) {
      if (error.stage().empty()) throw;  // It is from `poll`, or concerns the whole run.
      return Fault{elements_++, error.stage(), error.what()};
    }
  }
  return std::nullopt;
}

}  // namespace feedline
