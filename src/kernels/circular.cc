#include "kernels/circular.h"

#include <bit>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/circular.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

void circular_loop(Circular function, std::span<const double> angles, double* __restrict out) {
  // pi/2 in parts. Up to kLargest, the first three have exact products with the quarter turns.
  constexpr double kParts[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                               0x1.b839a252049c1p-104};
  constexpr double kLargest = 0x1p20;
  // Adding this rounds to an integer, and leaves that in the low bits.
  constexpr double kRounder = 0x1.8p52;

  const uint64_t lead = function == Circular::kCosine ? 1 : 0;
  for (size_t i = 0; i < angles.size(); ++i) {
    const double rounded = (angles[i] * (2 * std::numbers::inv_pi)) + kRounder;
    double rest = angles[i];
    for (const double part : kParts) rest -= (rounded - kRounder) * part;
    const uint64_t quarter = std::bit_cast<uint64_t>(rounded) + lead;
    const auto cosine = std::bit_cast<uint64_t>(circular_series<1>(rest * rest));
    const auto sine = std::bit_cast<uint64_t>(circular_series<2>(rest * rest) * rest);
    const uint64_t if_odd = -(quarter & 1);  // Masks, so that the loop is vectorised.
    out[i] = std::bit_cast<double>(((cosine & if_odd) | (sine & ~if_odd)) ^ ((quarter & 2) << 62));
  }
  // The long double functions have no variants by instruction set.
  for (size_t i = 0; i < angles.size(); ++i) {
    if (std::abs(angles[i]) <= kLargest) continue;
    out[i] = static_cast<double>(lead != 0 ? cosl(angles[i]) : sinl(angles[i]));
  }
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(circular_loop);

void apply_circular(Circular function, std::span<const double> angles, double* out) {
  HWY_DYNAMIC_DISPATCH(circular_loop)(function, angles, out);
}

}  // namespace feedline
#endif
