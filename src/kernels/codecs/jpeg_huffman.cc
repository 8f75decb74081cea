#include "kernels/codecs/jpeg_huffman.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace feedline {
namespace {

// How libjpeg-turbo's private struct jpeg_entropy_decoder starts. Checked for 2.1 and 3.2.
struct EntropyMethods {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};

#ifdef LIBJPEG_TURBO_VERSION
constexpr bool kKnowsEntropyMethods = std::endian::native == std::endian::little;
#else
constexpr bool kKnowsEntropyMethods = false;
#endif

// As advances these pass the end of a block, so the inner loop has one test for all that is rare.
constexpr uint8_t kEndOfBlock = 64;
constexpr uint8_t kNoSuchCode = 65;
constexpr uint8_t kLongValue = 66;  // The step's value is the place of its symbol.
constexpr uint8_t kLongCode = 67;
// The end of the data is looked for after each MCU. A coefficient takes under four bytes, and a
// refill reads a word that starts up to a word ahead.
constexpr size_t kLongestOverrun = (D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4) + 16;

// For each coefficient in the stored order, its place in the block.
constexpr auto kZigzag = [] {
  std::array<uint8_t, DCTSIZE2> places{};
  size_t next = 0;
  for (int sum = 0; sum < (2 * DCTSIZE) - 1; ++sum) {
    for (int i = 0; i <= sum; ++i) {
      const int row = sum % 2 == 1 ? i : sum - i;
      if (row < DCTSIZE && sum - row < DCTSIZE) places[next++] = (row * DCTSIZE) + sum - row;
    }
  }
  return places;
}();

// Values that start with a 0 are the negative ones.
int signed_value(uint32_t stored, int bits) {
  const uint32_t largest = (1U << bits) - 1;
  return static_cast<int>(stored - (largest & -static_cast<uint32_t>(stored <= largest / 2)));
}

}  // namespace

// A window on the segment, with the next bit highest.
struct JpegHuffman::Bits {
  Bits(const std::byte* start, uint64_t position) : next(start + (position / 8)) {
    refill();
    drop(position % 8);
  }

  // Leaves at least 56, with no branch.
  void refill() {
    uint64_t word = 0;
    std::memcpy(&word, next, sizeof(word));
    window |= __builtin_bswap64(word) >> count;
    next += (63 - count) / 8;
    count |= 56;
  }

  void drop(uint64_t bits) {
    window <<= bits;
    count -= bits;
  }

  // Reads a step that the table has only marked.
  Step take_long(const Table& table, Step mark) {
    refill();
    const Symbol symbol = table.symbol(mark, window);
    drop(symbol.code_bits);
    const auto stored = static_cast<uint32_t>(window >> 1 >> (63 - symbol.value_bits));
    drop(symbol.value_bits);
    return {0, symbol.advance, static_cast<int16_t>(signed_value(stored, symbol.value_bits))};
  }

  uint64_t position(const std::byte* start) const { return (8 * (next - start)) - count; }

  const std::byte* next;
  uint64_t window = 0;
  uint64_t count = 0;
};

bool JpegHuffman::Table::build(const JHUFF_TBL* table, bool is_dc) {
  if (!table) return false;
  steps_.fill({.advance = kLongCode});
  uint32_t code = 0;
  uint32_t place = 0;
  for (int length = 1; length <= kLongestCode; ++length, code *= 2) {
    for (int i = 0; i < table->bits[length]; ++i, ++code, ++place) {
      if (code >= 1U << length || place == symbols_.size()) return false;
      const int size = table->huffval[place] % 16;
      const int zeros = table->huffval[place] / 16;
      if (is_dc && zeros > 0) return false;
      const bool ends = !is_dc && size == 0 && zeros < 15;
      symbols_[place] = {static_cast<uint8_t>(length), static_cast<uint8_t>(size),
                         ends ? kEndOfBlock : static_cast<uint8_t>(zeros + 1)};
      if (length <= kStepBits) add_steps(code, place);
    }
    end_code_[length] = code;
    end_place_[length] = place;
  }
  return true;
}

void JpegHuffman::Table::add_steps(uint32_t code, uint32_t place) {
  const Symbol symbol = symbols_[place];
  const int after_code = kStepBits - symbol.code_bits;
  Step* next = &steps_[code << after_code];
  if (symbol.value_bits > after_code) {
    std::fill_n(next, 1 << after_code, Step{0, kLongValue, static_cast<int16_t>(place)});
    return;
  }
  for (uint32_t stored = 0; stored < 1U << symbol.value_bits; ++stored) {
    const Step step{static_cast<uint8_t>(symbol.code_bits + symbol.value_bits), symbol.advance,
                    static_cast<int16_t>(signed_value(stored, symbol.value_bits))};
    next = std::fill_n(next, 1 << (kStepBits - step.bits), step);
  }
}

inline JpegHuffman::Symbol JpegHuffman::Table::symbol(Step mark, uint64_t bits) const {
  if (mark.advance == kLongValue) return symbols_[mark.value];
  for (int length = kStepBits + 1; length <= kLongestCode; ++length) {
    const auto code = static_cast<uint32_t>(bits >> (64 - length));
    if (code < end_code_[length]) return symbols_[end_place_[length] - (end_code_[length] - code)];
  }
  return {0, 0, kNoSuchCode};
}

bool JpegHuffman::attach(jpeg_decompress_struct& state, std::string_view scan) {
  // The library has read all the scans of a file that has several, so `state` tells of the last.
  if (!kKnowsEntropyMethods || scan.size() < kShortestWorthwhile ||
      jpeg_has_multiple_scans(&state)) {
    return false;
  }
  const bool has_whole_blocks = state.Ss == 0 && state.Se == DCTSIZE2 - 1;  // Lossless has none.
  if (!has_whole_blocks || state.arith_code || state.data_precision != 8) return false;
  unsigned dc_built = 0;
  unsigned ac_built = 0;
  for (int i = 0; i < state.comps_in_scan; ++i) {
    const int dc = state.cur_comp_info[i]->dc_tbl_no;
    const int ac = state.cur_comp_info[i]->ac_tbl_no;
    if (dc >= NUM_HUFF_TBLS || ac >= NUM_HUFF_TBLS ||
        ((dc_built >> dc) % 2 == 0 && !dc_tables_[dc].build(state.dc_huff_tbl_ptrs[dc], true)) ||
        ((ac_built >> ac) % 2 == 0 && !ac_tables_[ac].build(state.ac_huff_tbl_ptrs[ac], false))) {
      return false;
    }
    dc_built |= 1U << dc;
    ac_built |= 1U << ac;
  }
  unread_ = scan;
  segment_ = allocate_buffer(scan.size() + kLongestOverrun);
  open_segment();
  until_restart_ = state.restart_interval;
  restarts_ = 0;
  met_a_flaw_ = false;
  state.client_data = this;
  reinterpret_cast<EntropyMethods*>(state.entropy)->decode_mcu = decode_mcu;
  return true;
}

// In the stored bytes, a 0 follows each 0xff that starts no marker.
void JpegHuffman::open_segment() {
  char* const start = chars_of(*segment_).data();
  char* end = start;
  while (true) {
    const size_t plain = std::min(unread_.find('\xff'), unread_.size());
    end += unread_.copy(end, plain);
    unread_.remove_prefix(plain);
    if (unread_.size() < 2 || unread_[1] != 0) break;
    *end++ = '\xff';
    unread_.remove_prefix(2);
  }
  std::memset(end, 0, kLongestOverrun);
  segment_bits_ = 8 * static_cast<uint64_t>(end - start);
  position_ = 0;
  last_dc_.fill(0);
}

bool JpegHuffman::restart(unsigned interval) {
  const std::array marker = {'\xff', static_cast<char>(JPEG_RST0 + (restarts_++ % 8))};
  if (segment_bits_ - position_ >= 8 || !unread_.starts_with({marker.data(), marker.size()})) {
    return false;
  }
  unread_.remove_prefix(marker.size());
  open_segment();
  until_restart_ = interval;
  return true;
}

// The library gives no blocks for rows that it skips, and zeroes those that it does give.
boolean JpegHuffman::decode_mcu(j_decompress_ptr state, JBLOCKROW* blocks) {
  auto& self = *static_cast<JpegHuffman*>(state->client_data);
  if (self.met_a_flaw_) return TRUE;
  const bool is_due = state->restart_interval > 0 && self.until_restart_ == 0;
  const bool is_sound =
      (!is_due || self.restart(state->restart_interval)) &&
      (blocks ? self.read_mcu<true>(*state, blocks) : self.read_mcu<false>(*state, blocks));
  --self.until_restart_;
  self.met_a_flaw_ = !is_sound;
  return TRUE;
}

template <bool kStores>
bool JpegHuffman::read_mcu(const jpeg_decompress_struct& state, JBLOCKROW* blocks) {
  Bits bits(segment_->data, position_);
  for (int i = 0; i < state.blocks_in_MCU; ++i) {
    const int member = state.MCU_membership[i];
    const jpeg_component_info& component = *state.cur_comp_info[member];
    bits.refill();
    const Table& table = dc_tables_[component.dc_tbl_no];
    Step step = table.step(bits.window);
    bits.drop(step.bits);
    if (step.advance >= kLongValue) step = bits.take_long(table, step);
    const int dc = last_dc_[member] += step.value;
    if (step.advance == kNoSuchCode || dc != static_cast<JCOEF>(dc)) return false;
    JCOEF* block = kStores ? *blocks[i] : nullptr;
    if constexpr (kStores) block[0] = static_cast<JCOEF>(dc);
    if (!read_coefficients<kStores>(ac_tables_[component.ac_tbl_no], bits, block)) return false;
  }
  position_ = bits.position(segment_->data);
  return position_ <= segment_bits_;
}

// `k` counts coefficients, and a run of 16 zeros stores its last. A mark is added to `k` like any
// advance, which ends the inner loop, and is then taken back.
template <bool kStores>
inline bool JpegHuffman::read_coefficients(const Table& table, Bits& bits, JCOEF* block) {
  constexpr size_t kLast = DCTSIZE2 - 1;
  constexpr int kStepsPerRefill = 56 / Table::kStepBits;
  for (size_t k = 0; k < kLast;) {
    bits.refill();
    Step step{};
#pragma GCC unroll 5
    for (int i = 0; i < kStepsPerRefill; ++i) {
      step = table.step(bits.window);
      bits.drop(step.bits);
      k += step.advance;
      if (k >= kLast) break;
      if constexpr (kStores) block[kZigzag[k]] = step.value;
    }
    if (k < kLast) continue;
    if (step.advance >= kLongValue) {
      k -= step.advance;
      step = bits.take_long(table, step);
      k += step.advance;
    }
    if (k > kLast) return step.advance == kEndOfBlock;
    if constexpr (kStores) block[kZigzag[k]] = step.value;
  }
  return true;
}

}  // namespace feedline
