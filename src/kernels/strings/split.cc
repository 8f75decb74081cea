#include "kernels/strings/split.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace feedline {
namespace {

constexpr auto kSeparatesWords = [](char byte) {
  constexpr uint64_t kWhite = uint64_t{1} << ' ' | uint64_t{0x1F} << '\t';  // To '\r'.
  return (kWhite >> std::min<uint8_t>(byte, 63) & 1U) != 0;
};

std::string_view from_first_word(std::string_view text) {
  return {std::ranges::find_if_not(text, kSeparatesWords), text.end()};
}

// Bit i says whether byte i of the eight at `bytes` belongs to a word.
uint64_t letters_among_eight(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEach = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  // With the top bits cleared, a sum carries into its own byte's top bit and no further.
  const uint64_t low = word & (kEach * 0x7F);
  const auto reaches = [&](uint64_t least) { return low + (kEach * (0x80 - least)); };
  const uint64_t white = (reaches('\t') ^ reaches('\r' + 1)) | (reaches(' ') ^ reaches(' ' + 1));
  constexpr uint64_t kGathersTopBits = 0x0002040810204081;
  return ((word | ~white) & (kEach * 0x80)) * kGathersTopBits >> 56U;
}

// Finds the edges of words as bits, since a branch on each byte is mispredicted at each edge.
void split_all_words(std::string_view text, std::vector<std::string_view>& pieces) {
  constexpr size_t kBytesAtOnce = 64;
  std::array<char, kBytesAtOnce> last;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const char* word = nullptr;           // The start of one that has not ended.
  for (size_t first = 0; first <= text.size(); first += kBytesAtOnce) {
    const char* start = text.data() + first;
    const char* block = start;
    if (text.size() - first < kBytesAtOnce) {
      last.fill(' ');
      std::ranges::copy(text.substr(first), last.begin());
      block = last.data();
    }
    uint64_t letters = 0;
    for (size_t i = 0; i < kBytesAtOnce; i += 8) letters |= letters_among_eight(block + i) << i;
    const uint64_t after_letters = letters << 1U | (word ? 1U : 0U);
    uint64_t begins = letters & ~after_letters;
    const auto next_begin = [&] {
      return start + std::countr_zero(std::exchange(begins, begins & (begins - 1)));
    };
    for (uint64_t ends = after_letters & ~letters; ends != 0; ends &= ends - 1) {
      pieces.emplace_back(word ? std::exchange(word, nullptr) : next_begin(),
                          start + std::countr_zero(ends));
    }
    if (begins != 0) word = next_begin();
  }
}

void split_words(std::string_view text, int64_t max_splits, std::vector<std::string_view>& pieces) {
  if (max_splits < 0) {
    split_all_words(text, pieces);
    return;
  }
  text = from_first_word(text);
  for (int64_t splits = 0; !text.empty();) {
    const auto* end = std::ranges::find_if(text, kSeparatesWords);
    pieces.emplace_back(text.begin(), end);
    text = from_first_word({end, text.end()});
    if (++splits == max_splits) {
      pieces.push_back(text);
      return;
    }
  }
}

}  // namespace

void split_text(std::string_view text, std::string_view separator, int64_t max_splits,
                std::vector<std::string_view>& pieces) {
  if (separator.empty() && max_splits != 0) {
    split_words(text, max_splits, pieces);
    return;
  }
  for (int64_t splits = 0; splits != max_splits && !text.empty(); ++splits) {
    // Unlike string_view::find, this is linear whatever the separator.
    const auto* found = static_cast<const char*>(
        memmem(text.data(), text.size(), separator.data(), separator.size()));
    if (!found) break;
    pieces.emplace_back(text.data(), found);
    text.remove_prefix(pieces.back().size() + separator.size());
  }
  pieces.push_back(text);
}

std::string_view without_white_ends(std::string_view text) {
  text = from_first_word(text);
  while (!text.empty() && kSeparatesWords(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace feedline
