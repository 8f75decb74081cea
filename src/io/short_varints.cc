#include "io/short_varints.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/short_varints.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Token ids vary in length at random, so nothing branches on a length: each lane decodes the value
// that would start at its byte, and the true ones are kept.
size_t short_varints_loop(std::string_view& packed, std::span<int64_t> out) {
  constexpr size_t kMostLanes = 16;
  constexpr int kLongest = 4;
  const hn::CappedTag<uint32_t, kMostLanes> d;
  const hn::Rebind<uint8_t, decltype(d)> d8;
  const size_t lanes = hn::Lanes(d);
  if (lanes < 8) return 0;  // It would be slower than decoding from words.
  const auto* in = reinterpret_cast<const uint8_t*>(packed.data());
  const auto goes_on = hn::Set(d, 0x80);

  size_t at = 0;
  size_t count = 0;
  uint32_t is_inside = 0;  // Whether the byte at `at` belongs to a value that is written.
  for (; at + lanes <= packed.size() && count + lanes <= out.size(); at += lanes) {
    auto bytes = hn::PromoteTo(d, hn::LoadU(d8, in + at));
    auto more = hn::TestBit(bytes, goes_on);
    uint32_t values[kMostLanes];
    if (is_inside == 0 && hn::AllFalse(d, more)) {  // Masks and padding.
      hn::StoreU(bytes, d, values);
      std::copy_n(values, lanes, &out[count]);
      count += lanes;
      continue;
    }
    if (at + lanes + kLongest - 1 > packed.size()) break;
    uint8_t bits[8] = {};
    hn::StoreMaskBits(d, more, bits);
    const uint32_t unfinished = bits[0] | (lanes > 8 ? bits[1] << 8 : 0);
    auto joined = hn::AndNot(goes_on, bytes);
    for (int i = 1; i < kLongest; ++i) {
      bytes = hn::IfThenElseZero(more, hn::PromoteTo(d, hn::LoadU(d8, in + at + i)));
      more = hn::TestBit(bytes, goes_on);
      joined = hn::Or(joined, hn::ShiftLeftSame(hn::AndNot(goes_on, bytes), 7 * i));
    }
    if (!hn::AllFalse(d, more)) break;
    const uint64_t starts = ~((unfinished << 1) | is_inside);
#if HWY_TARGET <= HWY_AVX3  // The others only emulate Compress, and slowly.
    const auto is_start = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&starts));
    hn::StoreU(hn::Compress(joined, is_start), d, values);
    std::copy_n(values, lanes, &out[count]);
    count += hn::CountTrue(d, is_start);
#else
    hn::StoreU(joined, d, values);
    for (size_t i = 0; i < lanes; ++i) {
      out[count] = values[i];
      count += (starts >> i) & 1;
    }
#endif
    is_inside = unfinished >> (lanes - 1);
  }
  while (is_inside != 0) is_inside = in[at++] >> 7;
  packed.remove_prefix(at);
  return count;
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(short_varints_loop);

size_t decode_short_varints(std::string_view& packed, std::span<int64_t> out) {
  return HWY_DYNAMIC_DISPATCH(short_varints_loop)(packed, out);
}

}  // namespace feedline
#endif
