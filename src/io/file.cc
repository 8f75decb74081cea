#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fail.h"
#include "base/system.h"

namespace feedline {
namespace {

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& path) {
  const int number = errno;
  Code code = Code::kUnavailable;
  if (number == ENOENT || number == ENOTDIR) code = Code::kNotFound;
  if (number == EACCES || number == EPERM) code = Code::kPermissionDenied;
  fail(code, "cannot {} '{}': {}", action, path, std::generic_category().message(number));
}

// Reads with pread, since a memory map turns a file that shrinks into a signal.
class LocalFile final : public File {
 public:
  // O_NONBLOCK keeps a named pipe from hanging the open; regular files ignore it.
  explicit LocalFile(std::string path)
      : path_(std::move(path)),
        descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_with_errno("open", path_);
  }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile() override { close(descriptor_); }

  void inspect() {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail_with_errno("inspect", path_);
    if (!S_ISREG(status.st_mode)) {
      fail(Code::kFailedPrecondition, "'{}' is not a regular file", path_);
    }
    version_.size = status.st_size;
    version_.modified_ns = (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec;
  }

  FileVersion version() const override { return version_; }

  void read(uint64_t offset, std::span<char> buffer) const override {
    while (!buffer.empty()) {
      const ssize_t got =
          pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) fail_with_errno("read", path_);
      if (got == 0) fail(Code::kDataLoss, "'{}' ends early, at offset {}", path_, offset);
      buffer = buffer.subspan(got);
      offset += got;
    }
  }

 private:
  std::string path_;
  int descriptor_;
  FileVersion version_;
};

}  // namespace

std::unique_ptr<File> open_file(const std::string& path) {
  if (path.find('\0') != std::string::npos) invalid("a path cannot contain a NUL byte");
  auto file = std::make_unique<LocalFile>(path);
  file->inspect();
  return file;
}

std::string read_file(const std::string& path) {
  const auto file = open_file(path);
  const uint64_t size = file->version().size;
  if (size > memory_limit()) {
    fail(Code::kResourceExhausted, "'{}' has {} bytes, more than the memory limit", path, size);
  }
  std::string content(size, '\0');
  file->read(0, content);
  return content;
}

}  // namespace feedline
