#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/file.h"

namespace feedline {

// What the first bytes of a file show it to be.
struct FileKind {
  // "empty", "tfrecord", "webdataset", "parquet", "idx", "image", "wav", "jsonl", "csv" or "text".
  // What no reader takes is "document" if it is text, and else "unknown".
  std::string format;
  std::string compression{};  // "gzip", "zlib" or "".
  // An image's format, what a file that no reader takes looks like, or what is odd about a text.
  std::string detail{};
  uint64_t size = 0;   // As stored.
  std::string head{};  // A few bytes of the content, inflated.
};

// Throws only if the file cannot be read.
FileKind kind_of_file(const std::shared_ptr<const File>& file);

}  // namespace feedline
