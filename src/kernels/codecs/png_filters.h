#pragma once

#include <cstdint>

namespace feedline {

// Undoes PNG's prediction. Each row of `filtered` is a filter type and `row_size` bytes, and those
// of `out` have no type. `pixel_size` is in bytes, rounded up. Throws for an unknown type.
void unfilter_png_rows(const uint8_t* filtered, int64_t rows, int64_t row_size, int pixel_size,
                       uint8_t* out);

}  // namespace feedline
