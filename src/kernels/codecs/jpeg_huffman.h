#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "kernels/codecs/jpeg_errors.h"

namespace feedline {

// Takes the place of libjpeg-turbo's Huffman decoder, where most of a photo's time goes. It reads
// only what is flawless, and leaves every repair of damage to the library.
class JpegHuffman {
 public:
  // For a shorter scan, building the tables takes longer than they save.
  static constexpr size_t kShortestWorthwhile = 4096;

  // Call it right after jpeg_start_decompress(), with the bytes that the library has yet to read.
  // Returns false, and leaves `state` alone, unless the image is one sequential scan that long.
  bool attach(jpeg_decompress_struct& state, std::string_view scan);

  // False if it met a flaw. Then the pixels are wrong, and the library must decode them again.
  bool finish() {
    segment_ = {};
    return !met_a_flaw_;
  }

 private:
  // What one code stands for.
  struct Symbol {
    uint8_t code_bits;
    uint8_t value_bits;
    uint8_t advance;  // To the coefficient that it gives, or kEndOfBlock and the like.
  };
  // A code together with its value.
  struct Step {
    uint8_t bits;
    uint8_t advance;
    int16_t value;
  };

  class Table {
   public:
    static constexpr int kStepBits = 11;

    // Returns false for a table that is absent or malformed.
    bool build(const JHUFF_TBL* table, bool is_dc);
    // What `bits` start with. A step that does not fit kStepBits is only a mark.
    Step step(uint64_t bits) const { return steps_[bits >> (64 - kStepBits)]; }
    Symbol symbol(Step mark, uint64_t bits) const;

   private:
    static constexpr int kLongestCode = 16;

    void add_steps(uint32_t code, uint32_t place);

    std::array<Step, 1 << kStepBits> steps_{};
    std::array<Symbol, 256> symbols_{};
    // By length: the first code past those of that length, and its place in `symbols_`.
    std::array<uint32_t, kLongestCode + 1> end_code_{};
    std::array<uint32_t, kLongestCode + 1> end_place_{};
  };

  struct Bits;

  static boolean decode_mcu(j_decompress_ptr state, JBLOCKROW* blocks);
  template <bool kStores>
  bool read_mcu(const jpeg_decompress_struct& state, JBLOCKROW* blocks);
  template <bool kStores>
  static bool read_coefficients(const Table& table, Bits& bits, JCOEF* block);
  bool restart(unsigned interval);
  void open_segment();

  std::array<Table, NUM_HUFF_TBLS> dc_tables_{};
  std::array<Table, NUM_HUFF_TBLS> ac_tables_{};
  std::array<int, MAX_COMPS_IN_SCAN> last_dc_{};

  std::string_view unread_;
  Ref<Buffer> segment_;  // The bytes up to the next marker, with no stuffing.
  uint64_t segment_bits_ = 0;
  uint64_t position_ = 0;  // In bits.
  unsigned until_restart_ = 0;
  unsigned restarts_ = 0;
  bool met_a_flaw_ = false;
};

}  // namespace feedline
