#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"
#include "io/text/csv_format.h"

namespace feedline {

// The first lines of a text file, as UTF-8.
struct Sample {
  std::string text;
  std::string encoding;
  bool is_whole = false;
};

// About `size` bytes, and more if lines are so long that those hold few. An empty `encoding` is
// detected. Throws, with the path, for a file that is not text.
Sample read_sample(const std::string& path, const std::shared_ptr<const File>& file,
                   std::string_view encoding, size_t size);

struct SampleRow : CsvRow {
  int64_t line = 0;
  bool follows_blank = false;
};

// The rows of a sample that hold cells, the header included. Both arguments must outlive it.
class SampleRows {
 public:
  SampleRows(const Sample& sample, const CsvLayout& layout);

  std::optional<SampleRow> next();

 private:
  std::string_view rest_;
  const CsvLayout& layout_;
  int64_t line_ = 1;
};

// Enough rows to show a table's form.
inline constexpr size_t kHeadRows = 256;

}  // namespace feedline
