#include "kernels/strings/split.h"

#include <algorithm>
#include <cstring>

namespace feedline {
namespace {

constexpr auto kSeparatesWords = [](char byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
};

std::string_view from_first_word(std::string_view text) {
  return {std::ranges::find_if_not(text, kSeparatesWords), text.end()};
}

void split_words(std::string_view text, int64_t max_splits, std::vector<std::string_view>& pieces) {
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
