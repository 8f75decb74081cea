#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/fork.h"
#include "io/compression.h"
#include "io/output_file.h"

namespace feedline {

// Writes a TFRecord file. Thread-safe. After a failed write, or in a forked child, it is closed.
class TFRecordWriter {
 public:
  TFRecordWriter(const std::string& path, Compression compression);

  void write(std::string_view record);
  // Makes every record so far readable.
  void flush();
  // Idempotent. Without it, the last records are lost.
  void close();

 private:
  // Holds nothing if the writer is closed.
  std::unique_lock<std::mutex> lock_if_open();
  std::unique_lock<std::mutex> lock_open();
  void drain(Deflater::Then then);

  const std::string path_;
  const uint64_t generation_ = fork_generation();
  std::mutex mutex_;
  std::unique_ptr<OutputFile> file_;
  std::optional<Deflater> deflater_;
  std::string pending_;
};

}  // namespace feedline
