#include "kernels/strings/split.h"

#include <algorithm>
#include <array>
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

// Finds the edges of words a block at a time, since a branch on each byte is mispredicted at each.
void split_all_words(std::string_view text, std::vector<std::string_view>& pieces) {
  constexpr size_t kBytesAtOnce = 256;
  std::array<size_t, kBytesAtOnce + 2> edges;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  size_t count = 0;
  for (size_t next = 0; next < text.size();) {
    bool in_word = count == 1;
    for (const size_t end = std::min(next + kBytesAtOnce, text.size()); next < end; ++next) {
      const bool is_letter = !kSeparatesWords(text[next]);
      edges[count] = next;
      count += static_cast<size_t>(is_letter != std::exchange(in_word, is_letter));
    }
    if (next == text.size() && in_word) edges[count++] = next;
    for (size_t i = 0; i + 1 < count; i += 2) {
      pieces.emplace_back(&text[edges[i]], edges[i + 1] - edges[i]);
    }
    if (count % 2 == 1) edges[0] = edges[count - 1];
    count %= 2;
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
