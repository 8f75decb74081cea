#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "feedline/tensor.h"

// Draws that may take any number of random words. Value i depends only on the stream, on i and on
// its own parameters. These throw for parameters that define no distribution.
namespace feedline {

// As fill_normal(), but within two standard deviations.
void fill_truncated_normal(const RandomStream& stream, Tensor& out);

// With the shape `alpha`, and the rate `beta`.
void fill_gamma(const RandomStream& stream, const double* alpha, const double* beta,
                std::span<double> out);

// The successes in `counts` trials. It takes time in the logarithm of the count.
void fill_binomial(const RandomStream& stream, const double* counts, const double* probs,
                   std::span<double> out);

// The events at that mean. It takes time in the logarithm of the mean.
void fill_poisson(const RandomStream& stream, const double* means, std::span<double> out);

// Normal draws between bounds, which may be infinite or far out in a tail.
void fill_bounded_normal(const RandomStream& stream, const double* means, const double* deviations,
                         const double* lows, const double* highs, std::span<double> out);

// Fills each row of the int64 matrix `out` with classes, by that row of the float64 `logits`.
void fill_categorical(const RandomStream& stream, const Tensor& logits, Tensor& out);

// 0 to size - 1, in an order of which all are equally likely.
std::vector<int64_t> draw_permutation(const RandomStream& stream, int64_t size);

}  // namespace feedline
