#pragma once

#include <cstdint>

#include "io/record_format.h"

namespace feedline {

// Records of one size, between a header and a footer that are passed over. A part of a record
// before the footer is an error.
RecordFormatPtr fixed_length_format(int64_t record_bytes, int64_t header_bytes,
                                    int64_t footer_bytes);

}  // namespace feedline
