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

// A regular file, or a URL. It is noted in this thread's SourceLog, even if opening fails.
std::unique_ptr<File> open_file(const std::string& path);

// The path as it is, if the current folder is unknown.
std::string absolute_path(const std::string& path);

// A hash of the size, and of the first and last 4 KiB. It tells most rewritten files apart.
uint64_t hash_of_ends(const File& file);

std::string read_file(const std::string& path);

// A mix-in for the owner of a string value that came from a file.
class FromFile {
 public:
  virtual ~FromFile() = default;
  virtual std::string place() const = 0;
};

// Where a value came from, for errors. Empty if that is not known.
std::string place_of(const Bytes& value);

// The content as a string value that remembers its path.
Bytes read_file_value(const std::string& path);

// For an error that `argument` caused: if read_file_value() gave that, puts the path before the
// text.
void name_source_file(const Tensor& argument, Error& error);

}  // namespace feedline
