#pragma once

#include <string>
#include <string_view>

#include "io/input.h"
#include "io/stream.h"

// Text in any encoding, as UTF-8. Encodings have the names that iconv or Python gives them.
namespace feedline {

inline constexpr std::string_view kUtf8 = "utf-8";

// Whether a file that starts with `head` is text, and so not compressed.
bool starts_as_text(std::string_view head);

// `source` as UTF-8. Reading throws at bytes that are not valid in `encoding`.
StreamPtr transcode(StreamPtr source, std::string_view encoding);
std::string transcode(std::string_view bytes, std::string_view encoding);

// Makes the content of `input`, which is at its start, UTF-8 with no byte-order mark. A mark
// outranks `encoding`. With neither, UTF-16 is told by its zero bytes, and all else is left as it
// is. Returns the encoding that it took, or "".
std::string decode_text(Input& input, std::string_view encoding = {});

// "utf-8" or "windows-1252", for text that has no mark. Throws if it looks like neither.
std::string_view guess_encoding(std::string_view sample);

}  // namespace feedline
