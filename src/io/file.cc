#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/buffer.h"
#include "base/fail.h"
#include "base/system.h"
#include "base/urls.h"
#include "base/wire.h"
#include "io/os_errors.h"
#include "io/remote/remote_file.h"
#include "io/source_log.h"

namespace feedline {
namespace {

// Reads with pread, since a memory map turns a file that shrinks into a signal.
class LocalFile final : public File {
 public:
  // O_NONBLOCK keeps a named pipe from hanging the open; regular files ignore it.
  explicit LocalFile(std::string path)
      : path_(std::move(path)),
        descriptor_(open(c_path(path_), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    SourceLog::note_opened(path_, descriptor_);
    if (descriptor_ < 0 && errno == ENOENT && path_.find('*') != std::string::npos) {
      fail(Code::kNotFound, "there is no file named '{}'; list_files takes patterns", path_);
    }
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
    version_.modified_ns = nanos_of(status.st_mtim);
  }

  FileVersion version() const override { return version_; }

  void read(uint64_t offset, std::span<char> buffer) const override {
    while (!buffer.empty()) {
      const ssize_t got =
          pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) fail_with_errno("read", path_);
      if (got == 0) throw FileChanged(text("'{}' ends early, at offset {}", path_, offset));
      buffer = buffer.subspan(got);
      offset += got;
    }
  }

 private:
  std::string path_;
  int descriptor_;
  FileVersion version_;
};

struct FileContent final : RefCounted, FromFile {
  std::string place() const override { return text("'{}'", path); }

  std::string path;
  Ref<Buffer> buffer;
};

}  // namespace

std::unique_ptr<File> open_file(const std::string& path) {
  if (is_url(path)) return remote::open_object(path, remote::Access::kUnknown);
  auto file = std::make_unique<LocalFile>(path);
  file->inspect();
  return file;
}

std::string absolute_path(const std::string& path) {
  if (is_url(path)) return path;
  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error).string();
  return error ? path : absolute;
}

uint64_t hash_of_ends(const File& file) {
  uint64_t hash = file.version().size;
  std::string end(std::min<uint64_t>(file.version().size, 4096), '\0');
  for (const uint64_t offset : {uint64_t{0}, file.version().size - end.size()}) {
    file.read(offset, end);
    hash = hash_bytes(end, hash);
  }
  return hash;
}

std::string place_of(const Bytes& value) {
  const auto* source = dynamic_cast<const FromFile*>(value.owner());
  return source ? source->place() : "";
}

Bytes read_file_value(const std::string& path) {
  const auto file =
      is_url(path) ? remote::open_object(path, remote::Access::kInOrder) : open_file(path);
  const uint64_t size = file->version().size;
  if (size > memory_limit()) {
    fail(Code::kResourceExhausted, "'{}' has {} bytes, more than the memory limit", path, size);
  }
  auto content = make_ref<FileContent>();
  content->path = path;
  content->buffer = allocate_buffer(size, 1);
  const std::span<char> chars = chars_of(*content->buffer);
  file->read(0, chars);
  return {{chars.data(), chars.size()}, std::move(content)};
}

std::string read_file(const std::string& path) { return std::string(read_file_value(path).view()); }

void name_source_file(const Tensor& argument, Error& error) {
  if (!argument || argument.dtype() != DType::kString || argument.size() != 1) return;
  if (const auto* content = dynamic_cast<const FileContent*>(argument.data<Bytes>()->owner())) {
    error.prefix(content->place());
  }
}

}  // namespace feedline
