#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/record_format.h"

namespace feedline {

// Verifies both checksums of each record. One whose data alone are damaged can be passed.
RecordFormatPtr tfrecord_format();

// Appends `record` with its framing.
void append_tfrecord(std::string& out, std::string_view record);

// The checksum as the format stores it.
uint32_t masked_crc32c(std::string_view bytes);

}  // namespace feedline
