#pragma once

#include <optional>
#include <string_view>

#include "io/text/csv_format.h"
#include "io/text/sample.h"

namespace feedline {

// Rows at the end of a file that may not be data.
struct FooterSigns {
  std::optional<SampleRow> totals{};  // It is labelled so. Whether it adds up is not checked.
  std::optional<SampleRow> note{};
};

// Finds none unless the sample is the whole file.
FooterSigns find_footer_signs(const Sample& sample, const CsvLayout& layout);

// Throws "line N <predicate>", with the arguments that settle it.
[[noreturn]] void refuse_footer(const SampleRow& row, std::string_view predicate);

}  // namespace feedline
