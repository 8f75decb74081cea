#pragma once

#include <algorithm>
#include <cstdint>

#include "feedline/options.h"

// A cardinality is a count, kInfiniteCardinality or kUnknownCardinality. One that would overflow is
// unknown.
namespace feedline {

constexpr bool is_finite(int64_t cardinality) { return cardinality >= 0; }

// No position is this far out.
constexpr int64_t position_bound(int64_t cardinality) {
  return is_finite(cardinality) ? cardinality : INT64_MAX;
}

// One after the other.
constexpr int64_t add_cardinalities(int64_t a, int64_t b) {
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) return kInfiniteCardinality;
  int64_t sum = 0;
  const bool known = is_finite(a) && is_finite(b) && !__builtin_add_overflow(a, b, &sum);
  return known ? sum : kUnknownCardinality;
}

// `b` for each of `a`.
constexpr int64_t multiply_cardinalities(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a == kUnknownCardinality || b == kUnknownCardinality) return kUnknownCardinality;
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) return kInfiniteCardinality;
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kUnknownCardinality : product;
}

// Until either ends.
constexpr int64_t min_cardinality(int64_t a, int64_t b) {
  if (a == kUnknownCardinality || b == kUnknownCardinality) return kUnknownCardinality;
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) return std::max(a, b);
  return std::min(a, b);
}

// For a >= 0 and b > 0.
constexpr int64_t divide_rounding_up(int64_t a, int64_t b) {
  return (a / b) + (a % b != 0 ? 1 : 0);
}

}  // namespace feedline
