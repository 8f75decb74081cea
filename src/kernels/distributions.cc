#include "kernels/distributions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numbers>

#include "kernels/circular.h"
#include "kernels/loop.h"

namespace feedline {
namespace {

constexpr size_t kBlock = 256;

template <class T>
using BitsFor = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

// Calls `convert(bits, values, count)` on blocks of `out`. `bits` has an even number of draws: one
// more than `count` if that is odd.
template <class Bits, class T, class Convert>
void for_each_block(const RandomStream& stream, std::span<T> out, const Convert& convert) {
  constexpr size_t kPerWord = 64 / std::numeric_limits<Bits>::digits;
  std::array<uint64_t, kBlock / kPerWord> words;
  std::array<Bits, kBlock> bits;
  for (size_t start = 0; start < out.size(); start += kBlock) {
    const size_t count = std::min(kBlock, out.size() - start);
    const size_t used = (count + (count % 2)) / kPerWord;
    stream.fill({words.data(), used}, start / kPerWord);
    std::memcpy(bits.data(), words.data(), used * sizeof(uint64_t));
    convert(bits.data(), out.data() + start, count);
  }
}

// The top `precision` bits as a fraction in [0, 1).
template <class T>
T fraction(BitsFor<T> bits, int precision = std::numeric_limits<T>::digits) {
  using Signed = std::make_signed_t<BitsFor<T>>;
  const auto numerator = static_cast<Signed>(bits >> ((8 * sizeof(T)) - precision));
  return static_cast<T>(numerator) * (T{1} / static_cast<T>(Signed{1} << precision));
}

template <class T>
void uniform(const RandomStream& stream, int precision, std::span<T> out) {
  for_each_block<BitsFor<T>>(stream, out, [&](const auto* bits, T* values, size_t count) {
    for (size_t i = 0; i < count; ++i) values[i] = fraction<T>(bits[i], precision);
  });
}

template <class T>
void integers(const RandomStream& stream, uint64_t low, uint64_t range, std::span<T> out) {
  for_each_block<uint64_t>(stream, out, [&](const uint64_t* bits, T* values, size_t count) {
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(low + below(range, bits[i]));
  });
}

// The Box-Muller transform. The angle is drawn in one octant, and three spare bits reflect it.
template <class T>
void normal(const RandomStream& stream, std::span<T> out) {
  using Bits = BitsFor<T>;
  const Loop log = find_loop(Math::kLog, kDTypeOf<T>);
  const Loop sqrt = find_loop(Math::kSqrt, kDTypeOf<T>);
  const auto negate_if = [](T x, Bits odd) {
    return std::bit_cast<T>(std::bit_cast<Bits>(x) ^ (odd << ((8 * sizeof(T)) - 1)));
  };
  for_each_block<Bits>(stream, out, [&](const Bits* bits, T* values, size_t count) {
    const size_t pairs = (count + 1) / 2;
    std::array<T, kBlock / 2> radius;
    std::array<T, kBlock / 2> logarithm;
    std::array<T, kBlock> points;
    for (size_t i = 0; i < pairs; ++i) radius[i] = 1 - fraction<T>(bits[2 * i]);
    log(std::array<const void*, 1>{radius.data()}.data(), logarithm.data(), pairs);
    for (size_t i = 0; i < pairs; ++i) logarithm[i] *= -2;
    sqrt(std::array<const void*, 1>{logarithm.data()}.data(), radius.data(), pairs);
    for (size_t i = 0; i < pairs; ++i) {
      const Bits turn = bits[(2 * i) + 1];
      const T angle = fraction<T>(turn) * (std::numbers::pi_v<T> / 4);
      const T cosine = circular_series<1>(angle * angle);
      const T sine = circular_series<2>(angle * angle) * angle;
      const bool swapped = (turn & 4) != 0;
      points[2 * i] = negate_if(radius[i] * (swapped ? sine : cosine), turn);
      points[(2 * i) + 1] = negate_if(radius[i] * (swapped ? cosine : sine), turn >> 1);
    }
    std::copy_n(points.begin(), count, values);
  });
}

}  // namespace

void fill_uniform(const RandomStream& stream, int precision_bits, Tensor& out) {
  if (out.dtype() == DType::kFloat32) {
    uniform(stream, precision_bits, out.mutable_values<float>());
  } else {
    uniform(stream, precision_bits, out.mutable_values<double>());
  }
}

void fill_integers(const RandomStream& stream, int64_t low, int64_t high, Tensor& out) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  if (out.dtype() == DType::kInt32) {
    integers(stream, low, range, out.mutable_values<int32_t>());
  } else {
    integers(stream, low, range, out.mutable_values<int64_t>());
  }
}

void fill_normal(const RandomStream& stream, Tensor& out) {
  if (out.dtype() == DType::kFloat32) {
    normal(stream, out.mutable_values<float>());
  } else {
    normal(stream, out.mutable_values<double>());
  }
}

}  // namespace feedline
