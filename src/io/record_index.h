#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/record_file.h"

namespace feedline {

// Where each record of a file starts. A fault in the content counts as one, as it does for a
// reader.
struct RecordIndex {
  FileVersion version;
  uint64_t ends = 0;  // hash_of_ends().
  std::vector<RecordPosition> records;
};

// The stored form. `stamp` stands for the file's content: with another, decoding gives nothing.
std::string encode_index(const std::vector<RecordPosition>& records, uint64_t stamp);
std::optional<std::vector<RecordPosition>> decode_index(std::string_view sealed, uint64_t stamp);

// Loads the index from the user's cache folder, or else reads the file and tries to store it there.
// `format_key` tells formats apart. `poll` is called now and then, and may throw.
RecordIndex index_records(const std::string& path, const RecordReading& reading,
                          std::string_view format_key, const std::function<void()>& poll);

}  // namespace feedline
