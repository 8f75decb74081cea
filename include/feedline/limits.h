#pragma once

#include <cstdint>

#include "feedline/export.h"

namespace feedline {

// Input past a limit is refused with Code::kResourceExhausted, before memory is allocated for it.
enum class Limit : uint8_t {
  kRecordBytes,  // 1 GiB.
  kLineBytes,    // A text line or a CSV row: 256 MiB.
  kImagePixels,  // Over all frames: 2^28.
  kNesting,      // Of stored data: 64.
};

// The limits belong to the process. Thread-safe.
FEEDLINE_API int64_t limit(Limit which);
FEEDLINE_API void set_limit(Limit which, int64_t value);

}  // namespace feedline
