#pragma once

#include <cstdint>
#include <span>

namespace feedline {

// The Taylor series of cos(x) with kFirst = 1, and of sin(x)/x with kFirst = 2, for x^2 = `square`.
template <int kFirst, class T>
T circular_series(T square) {
  constexpr int kTerms = sizeof(T) == 4 ? 4 : 8;  // Enough up to pi/4.
  T sum = 1;
#pragma GCC unroll 8
  for (int n = kFirst + (2 * (kTerms - 1)); n > 0; n -= 2) {
    sum = 1 - (square * sum * (T{1} / static_cast<T>(n * (n + 1))));
  }
  return sum;
}

enum class Circular : uint8_t { kSine, kCosine };

// The C library's functions differ between instruction sets, and this does not. `out` must not
// overlap `angles`.
void apply_circular(Circular function, std::span<const double> angles, double* out);

}  // namespace feedline
