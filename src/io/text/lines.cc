#include "io/text/lines.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "base/fail.h"
#include "base/limits.h"
#include "io/text/encoding.h"

namespace feedline {
namespace {

// Passes a line without holding it, so that those after it can be read. Returns its size.
uint64_t pass_line(Input& input) {
  const uint64_t start = input.offset();
  for (std::string_view window; !(window = input.peek(1)).empty(); input.skip(window.size())) {
    if (const size_t end = window.find('\n'); end != std::string_view::npos) {
      input.skip(end + 1);
      return input.offset() - start - 1;
    }
  }
  return input.offset() - start;
}

class LineReader final : public RecordReader {
 public:
  int64_t first_number() const override { return 1; }

  std::optional<Piece> next(Input& input) override {
    std::string_view window = input.peek(1);
    if (window.empty()) return std::nullopt;
    size_t end = window.find('\n');
    for (size_t seen = 0; end == std::string_view::npos && seen < window.size();) {
      seen = window.size();
      if (seen - 1 > static_cast<uint64_t>(limit(Limit::kLineBytes))) {
        const uint64_t size = pass_line(input);
        require_within(Limit::kLineBytes, size, "the line");
        invalid("the limit on lines changed while one of {} bytes was read", size);
      }
      window = peek_further(input, seen, "the line");
      end = window.find('\n', seen);
    }
    const bool is_ended = end != std::string_view::npos;
    std::string_view line = window.substr(0, end);
    input.skip(line.size() + (is_ended ? 1 : 0));
    if (line.ends_with('\r')) line.remove_suffix(1);
    require_within(Limit::kLineBytes, line.size(), "the line");
    if (line.find('\r') != std::string_view::npos) {
      cleaned_.clear();
      std::ranges::remove_copy(line, std::back_inserter(cleaned_), '\r');
      line = cleaned_;
    }
    return Piece{.record = line, .is_record = is_ended || !line.empty()};
  }

 private:
  std::string cleaned_;
};

class LineFormat final : public TextFormat {
 public:
  std::unique_ptr<RecordReader> open(Input& input) const override {
    decode_text(input);
    return std::make_unique<LineReader>();
  }
};

}  // namespace

RecordFormatPtr line_format() { return std::make_shared<LineFormat>(); }

std::string_view peek_further(Input& input, size_t seen, std::string_view what) {
  // Below this it asks for one byte, so that a fault further on costs no line before it.
  constexpr size_t kLongLine = size_t{64} << 10;
  // The last byte may be the first half of a line end.
  require_within(Limit::kLineBytes, seen - 1, what);
  const size_t wanted = seen < kLongLine ? seen + 1 : seen + (seen / 2);
  return input.peek(std::min(wanted, static_cast<size_t>(limit(Limit::kLineBytes)) + 2));
}

}  // namespace feedline
