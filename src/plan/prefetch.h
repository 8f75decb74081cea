#pragma once

#include <span>

#include "plan/recipe.h"

// Hints for memory that another thread wrote, or that has waited in a buffer, and so is cold.
namespace feedline {

// The start of a recipe's payload.
inline void prefetch_payload(const Recipe& recipe) {
  constexpr size_t kLine = 64;
  constexpr size_t kLines = 4;
  const auto* start = reinterpret_cast<const char*>(recipe.payload.get());
  for (size_t i = 0; start && i < kLines; ++i) __builtin_prefetch(start + (i * kLine));
}

// Of those recipes that are Held, the way to their values. Each step on it is taken for all of them
// before the next, so that their cache misses overlap.
void prefetch_held(std::span<const Recipe> recipes);

}  // namespace feedline
