#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "feedline/error.h"
#include "feedline/tensor.h"

namespace feedline {

// Tells whether a file has changed between two looks at it.
struct FileVersion {
  uint64_t size = 0;
  int64_t modified_ns = 0;

  friend bool operator==(const FileVersion&, const FileVersion&) = default;
};

// A file open for reading. Errors name its path. Thread-safe.
class File {
 public:
  virtual ~File() = default;

  // As it was when it was opened.
  virtual FileVersion version() const = 0;

  // Fills all of `buffer`, or throws: a short read is never mistaken for the end.
  virtual void read(uint64_t offset, std::span<char> buffer) const = 0;
};

std::unique_ptr<File> open_file(const std::string& path);

std::string read_file(const std::string& path);

// The content as a string value that remembers its path.
Bytes read_file_value(const std::string& path);

// For an error that `argument` caused: if that is such a value, puts the path before the text.
void name_source_file(const Tensor& argument, Error& error);

}  // namespace feedline
