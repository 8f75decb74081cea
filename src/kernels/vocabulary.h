#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/file.h"

namespace feedline {

// Where on each line of a vocabulary file the key or the value is.
struct VocabularyColumn {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  int64_t index = kWholeLine;  // Or that of a field.
  DType dtype = DType::kString;
};

struct VocabularyLayout {
  VocabularyColumn key{};
  VocabularyColumn value{VocabularyColumn::kLineNumber, DType::kInt64};
  std::string delimiter = "\t";
  int64_t first_number = 0;
  std::optional<int64_t> size{};  // Only so many lines are read, and they must be there.

  // Throws for a layout that no file can have.
  void validate() const;
};

// The keys and the values, as two vectors. Lines are read as TextLineDataset reads them, so that
// the words of a corpus match. Empty lines may only come last.
Element read_vocabulary(const std::string& path, const std::shared_ptr<const File>& file,
                        const VocabularyLayout& layout);

}  // namespace feedline
