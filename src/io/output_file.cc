#include "io/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/fail.h"
#include "base/system.h"
#include "io/os_errors.h"

namespace feedline {
namespace {

// Where a chain of links ends, whether or not a file is there.
std::string past_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code is_no_link;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::filesystem::path next = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      descriptor_(open(c_path(path_), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_with_errno("create", path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno("write", path_);
    bytes.remove_prefix(written);
  }
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno("write", path_);
}

void publish_file(const std::string& path, std::string_view content) {
  namespace fs = std::filesystem;
  const auto write_to = [content](const std::string& name) {
    OutputFile file(name);
    file.write(content);
    file.close();
  };
  std::error_code ignored;  // Creating the file reports it.
  const fs::file_status status = fs::status(c_path(path), ignored);
  if (fs::is_character_file(status)) {
    write_to(path);
    return;
  }
  if (fs::is_other(status)) invalid("cannot replace '{}': it is not a regular file", path);
  const std::string target = past_links(path);
  fs::create_directories(fs::path(target).parent_path(), ignored);
  const std::string draft = text("{}.{:016x}.tmp", target, system_entropy());
  try {
    write_to(draft);
    if (rename(draft.c_str(), target.c_str()) != 0) fail_with_errno("replace", path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

std::string user_cache_folder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), {"HOME", "/.cache"}}) {
    const char* root = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    if (root && *root != '\0') return text("{}{}/feedline", root, below);
  }
  return "";
}

}  // namespace feedline
