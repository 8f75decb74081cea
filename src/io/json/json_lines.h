#pragma once

#include "io/record_format.h"

namespace feedline {

// The lines that are not blank. It does not look into them.
RecordFormatPtr json_lines_format();

}  // namespace feedline
