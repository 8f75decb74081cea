#pragma once

#include <string_view>

#include "io/input.h"
#include "io/record_format.h"
#include "io/text/encoding.h"

namespace feedline {

// What the formats of text files share.
class TextFormat : public RecordFormat {
 public:
  std::string_view unit() const final { return "line"; }
  std::optional<bool> recognises(std::string_view head) const final { return starts_as_text(head); }
};

// TensorFlow's lines: each ends at a line feed, and loses all its carriage returns.
RecordFormatPtr line_format();

// For a reader that has found no end in the `seen` bytes that it was shown: more of them, or the
// same at the end of the file. A long line grows by half each time, so that going over it again
// stays linear. Throws once `what` is past Limit::kLineBytes.
std::string_view peek_further(Input& input, size_t seen, std::string_view what);

}  // namespace feedline
