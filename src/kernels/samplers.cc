#include "kernels/samplers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "kernels/distributions.h"
#include "kernels/loop.h"

namespace feedline {
namespace {

// The draws for one value, from a stream of its own. Logarithms and powers come from Feedline's
// loops, since those of the C library differ between instruction sets.
class ValueSampler {
 public:
  explicit ValueSampler(const RandomStream& whole) : whole_(whole) {}

  ValueSampler& at(uint64_t index) {
    stream_ = {mix(whole_.key, index), whole_.position};
    used_ = 0;
    return *this;
  }

  // In (0, 1).
  double uniform() {
    if (used_ % words_.size() == 0) stream_.fill(words_, used_);
    return (static_cast<double>(words_[used_++ % words_.size()] >> 12) + 0.5) * 0x1p-52;
  }

  // Marsaglia's polar method.
  double normal() {
    while (true) {
      const double x = (2 * uniform()) - 1;
      const double y = (2 * uniform()) - 1;
      const double square = (x * x) + (y * y);
      if (square < 1) return x * std::sqrt(-2 * through(log_, square) / square);
    }
  }

  // Marsaglia and Tsang's method. It needs alpha >= 1, so for a smaller one a draw for
  // alpha + 1 is scaled.
  double gamma(double alpha) {
    if (alpha < 1) {
      const double scale = through(exp_, through(log_, uniform()) / alpha);
      return scale * gamma(alpha + 1);
    }
    const double d = alpha - (1.0 / 3);
    const double c = 1 / std::sqrt(9 * d);
    while (true) {
      const double x = normal();
      const double root = 1 + (c * x);
      if (root <= 0) continue;
      const double v = root * root * root;
      const double u = uniform();
      if (u < 1 - (0.0331 * x * x * x * x) ||
          through(log_, u) < (0.5 * x * x) + (d * (1 - v + through(log_, v)))) {
        return d * v;
      }
    }
  }

  // A success is a uniform draw below `p`. The median of many has a beta distribution, and drawing
  // that settles the half on one side of it.
  double binomial(int64_t trials, double p) {
    constexpr int64_t kFew = 16;
    int64_t successes = 0;
    while (trials > kFew) {
      const int64_t rank = (trials + 1) / 2;
      const double lower = gamma(static_cast<double>(rank));
      const double median = lower / (lower + gamma(static_cast<double>(trials + 1 - rank)));
      if (median < p) {
        successes += rank;
        trials -= rank;
        p = (p - median) / (1 - median);
      } else {
        trials = rank - 1;
        p /= median;
      }
    }
    for (; trials > 0; --trials) successes += uniform() < p ? 1 : 0;
    return static_cast<double>(successes);
  }

  // The time of the nth event has a gamma distribution, and drawing that settles most of them.
  double poisson(double mean) {
    constexpr double kSmall = 16;
    double events = 0;
    while (mean > kSmall) {
      const double rank = std::floor(0.875 * mean);
      const double time = gamma(rank);
      if (time >= mean) return events + binomial(static_cast<int64_t>(rank) - 1, mean / time);
      events += rank;
      mean -= time;
    }
    const double least = through(exp_, -mean);
    for (double product = uniform(); product > least; product *= uniform()) ++events;
    return events;
  }

  // These two are Robert's method: each rejects from whichever proposal is mostly accepted.

  // A standard normal draw between bounds on either side of 0.
  double normal_between(double low, double high) {
    const double width = high - low;
    while (true) {
      if (width < 2.5) {
        const double x = low + (width * uniform());
        if (2 * through(log_, uniform()) <= -x * x) return x;
      } else if (const double x = normal(); x >= low && x <= high) {
        return x;
      }
    }
  }

  // By how much a standard normal draw exceeds `low`, which is not negative, if by at most `width`.
  double normal_excess(double low, double width) {
    const double rate = low > 0x1p500 ? low : (low + std::sqrt((low * low) + 4)) / 2;
    while (true) {
      if (width * rate < 1) {
        const double excess = width * uniform();
        if (through(log_, uniform()) <= -excess * (low + (excess / 2))) return excess;
      } else {
        const double excess = -through(log_, uniform()) / rate;
        const double miss = excess - (1 / rate);
        if (excess <= width && 2 * through(log_, uniform()) <= -miss * miss) return excess;
      }
    }
  }

 private:
  static double through(Loop loop, double x) {
    const void* operand = &x;
    double result = 0;
    loop(&operand, &result, 1);
    return result;
  }

  RandomStream whole_;
  RandomStream stream_;
  std::array<uint64_t, 2> words_{};
  uint64_t used_ = 0;
  Loop log_ = find_loop(Math::kLog, DType::kFloat64);
  Loop exp_ = find_loop(Math::kExp, DType::kFloat64);
};

template <class T>
void redraw_tails(const RandomStream& stream, std::span<T> values) {
  ValueSampler sampler(stream);
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) < 2) continue;
    sampler.at(i);
    while (std::abs(values[i]) >= 2) values[i] = static_cast<T>(sampler.normal());
  }
}

// The running total of the classes' weights, of which the greatest is 1.
std::vector<double> cumulative_weights(std::span<const double> logits) {
  double greatest = -HUGE_VAL;
  for (const double logit : logits) {
    if (std::isnan(logit) || logit == HUGE_VAL) invalid("a logit cannot be {}", logit);
    greatest = std::max(greatest, logit);
  }
  if (greatest == -HUGE_VAL) invalid("a row of logits needs a finite one");
  std::vector<double> shifted(logits.size());
  std::ranges::transform(logits, shifted.begin(), [&](double logit) { return logit - greatest; });
  std::vector<double> weights(logits.size());
  const void* operand = shifted.data();
  find_loop(Math::kExp, DType::kFloat64)(&operand, weights.data(), weights.size());
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return weights;
}

}  // namespace

void fill_truncated_normal(const RandomStream& stream, Tensor& out) {
  fill_normal(stream, out);
  if (out.dtype() == DType::kFloat32) {
    redraw_tails(stream, out.mutable_values<float>());
  } else {
    redraw_tails(stream, out.mutable_values<double>());
  }
}

void fill_gamma(const RandomStream& stream, const double* alpha, const double* beta,
                std::span<double> out) {
  const auto is_usable = [](double x) { return x > 0 && std::isfinite(x); };
  ValueSampler sampler(stream);
  for (size_t i = 0; i < out.size(); ++i) {
    if (!is_usable(alpha[i])) invalid("alpha must be positive and finite, got {}", alpha[i]);
    if (!is_usable(beta[i])) invalid("beta must be positive and finite, got {}", beta[i]);
    out[i] = sampler.at(i).gamma(alpha[i]) / beta[i];
  }
}

void fill_binomial(const RandomStream& stream, const double* counts, const double* probs,
                   std::span<double> out) {
  ValueSampler sampler(stream);
  for (size_t i = 0; i < out.size(); ++i) {
    if (counts[i] < 0 || counts[i] > 0x1p53 || counts[i] != std::floor(counts[i])) {
      invalid("counts must be whole numbers from 0 to 2^53, got {}", counts[i]);
    }
    if (std::isnan(probs[i]) || probs[i] < 0 || probs[i] > 1) {
      invalid("probs must be in [0, 1], got {}", probs[i]);
    }
    out[i] = sampler.at(i).binomial(static_cast<int64_t>(counts[i]), probs[i]);
  }
}

void fill_poisson(const RandomStream& stream, const double* means, std::span<double> out) {
  ValueSampler sampler(stream);
  for (size_t i = 0; i < out.size(); ++i) {
    if (std::isnan(means[i]) || means[i] < 0 || means[i] > 0x1p52) {
      invalid("lam must be from 0 to 2^52, got {}", means[i]);
    }
    out[i] = sampler.at(i).poisson(means[i]);
  }
}

void fill_bounded_normal(const RandomStream& stream, const double* means, const double* deviations,
                         const double* lows, const double* highs, std::span<double> out) {
  ValueSampler sampler(stream);
  for (size_t i = 0; i < out.size(); ++i) {
    const double mean = means[i];
    const double deviation = deviations[i];
    const double low = lows[i];
    const double high = highs[i];
    const bool has_room =
        std::isfinite(mean) && std::isfinite(deviation) && deviation > 0 && low < high;
    if (!has_room) {
      invalid("nothing can be drawn between {} and {} with a mean of {} and a deviation of {}", low,
              high, mean, deviation);
    }
    // In a tail the draw is measured from the nearer bound, since the mean would round it away.
    const double width = (high - low) / deviation;
    const double below = (low - mean) / deviation;
    const double above = (high - mean) / deviation;
    ValueSampler& value = sampler.at(i);
    if (low >= mean) {
      out[i] = low + (deviation * value.normal_excess(below, width));
    } else if (high <= mean) {
      out[i] = high - (deviation * value.normal_excess(-above, width));
    } else {
      out[i] = mean + (deviation * value.normal_between(below, above));
    }
    out[i] = std::clamp(out[i], low, high);
  }
}

void fill_categorical(const RandomStream& stream, const Tensor& logits, Tensor& out) {
  if (out.size() == 0) return;
  Tensor draws(DType::kFloat64, out.shape());
  fill_uniform(stream, 53, draws);
  const int64_t classes = logits.shape()[1];
  const int64_t samples = out.shape()[1];
  for (int64_t row = 0; row < out.shape()[0]; ++row) {
    const auto totals = cumulative_weights(logits.values<double>().subspan(row * classes, classes));
    for (int64_t i = row * samples; i < (row + 1) * samples; ++i) {
      // A fraction below 1 times the total rounds to less than it, so some class is found.
      const auto found = std::ranges::upper_bound(totals, draws.data<double>()[i] * totals.back());
      out.mutable_data<int64_t>()[i] = found - totals.begin();
    }
  }
}

// Fisher and Yates's method, from the inside out.
std::vector<int64_t> draw_permutation(const RandomStream& stream, int64_t size) {
  std::vector<int64_t> order(size);
  std::array<uint64_t, 64> words{};
  for (size_t first = 0; first < order.size(); first += words.size()) {
    const size_t count = std::min(words.size(), order.size() - first);
    stream.fill({words.data(), count}, first);
    for (size_t i = first; i < first + count; ++i) {
      order[i] = static_cast<int64_t>(i);
      std::swap(order[i], order[below(i + 1, words[i - first])]);
    }
  }
  return order;
}

}  // namespace feedline
