#pragma once

#include <string>
#include <string_view>

namespace feedline {

// A file that is created or emptied, and written in order with no buffer. Errors name its path.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  // Some file systems report a full disk only here.
  void close();

 private:
  std::string path_;
  int descriptor_;
};

// Replaces a file by rename, so that a reader sees all of it or none. Makes its folders.
// A link stays a link, a device such as /dev/null is written to, and a pipe is refused.
void publish_file(const std::string& path, std::string_view content);

// Feedline's folder under $XDG_CACHE_HOME or ~/.cache. Empty if the user has neither.
std::string user_cache_folder();

}  // namespace feedline
