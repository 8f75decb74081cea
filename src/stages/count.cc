#include "stages/count.h"

namespace feedline::stages {

Count::Count(const Value& value, std::string_view what) {
  if (!is_integer(value.spec().dtype) || value.spec().shape.rank() > 0) {
    fail(Code::kWrongType, "{} must be an integer scalar, got {}", what, value.spec());
  }
  if (!value.is_symbolic()) {
    value_ = integer_at(value.tensor());
    return;
  }
  if (value.spec().shape.has_rank()) {
    binding_ = value.trace().bind(value);
  } else {
    const Value scalar =
        apply_op("ensure_shape", {&value, 1}, {{"shape", std::vector<int64_t>()}})[0];
    binding_ = scalar.trace().bind(scalar);
  }
}

std::optional<int64_t> Count::constant() const {
  return scope() ? std::nullopt : std::optional(value_);
}

int64_t Count::get(const Context& context) const {
  return scope() ? context.outer_of(*scope()).integers.at(binding_.index) : value_;
}

std::string Count::to_string() const {
  return scope() ? text("outer[{}]", binding_.index) : std::to_string(value_);
}

void Count::write(PlanWriter& out) const {
  out.optional(constant());
  if (!scope()) return;
  out.scope(binding_.scope);
  out.count(binding_.index);
}

Count Count::read(PlanReader& in) {
  if (const std::optional<int64_t> value = in.optional()) return *value;
  Count count(0);
  count.binding_ = {in.scope(), static_cast<int>(in.index(INT32_MAX))};
  return count;
}

int64_t at_least(int64_t least, int64_t value, std::string_view what) {
  if (value < least) invalid("{} must be {} or more, got {}", what, least, value);
  return value;
}

void check_parallel_calls(std::optional<int64_t> parallel_calls) {
  if (parallel_calls && *parallel_calls != kAutotune) {
    at_least(1, *parallel_calls, "num_parallel_calls");
  }
}

}  // namespace feedline::stages
