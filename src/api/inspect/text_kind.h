#pragma once

#include <string_view>

namespace feedline {

// As the fields of FileKind.
struct TextKind {
  std::string_view format;
  std::string_view detail{};
};

// Tells JSON Lines, tables, plain lines, documents and binary data apart, by the `start` of a file
// that has no signature. A table of one row or one column cannot be told from lines.
TextKind kind_of_text(std::string_view start, bool is_whole);

}  // namespace feedline
