#include "io/store/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <filesystem>

#include "base/system.h"
#include "io/file.h"
#include "io/os_errors.h"
#include "io/source_log.h"

namespace feedline::store {
namespace {

constexpr std::string_view kLockName = "feedline.lock";
constexpr std::string_view kDraftPrefix = ".feedline-draft-";

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags)
      : number_(open(c_path(path), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  bool try_lock(int kind) const { return is_open() && flock(number_, kind | LOCK_NB) == 0; }

 private:
  int number_;
};

bool is_draft(std::string_view name) {
  return name.starts_with(kDraftPrefix) && is_hex_word(name.substr(kDraftPrefix.size()));
}

// Returns false, with errno set, if it fails. Not every file system has the first two ways.
bool rename_unless_taken(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST || errno == ENOENT) return false;
  if (link(from, to) == 0) return unlink(from), true;
  if (errno == EEXIST || errno == ENOENT) return false;
  if (access(to, F_OK) != 0) return rename(from, to) == 0;
  errno = EEXIST;
  return false;
}

void write_draft(const Descriptor& draft, const std::vector<std::string_view>& pieces, bool durable,
                 const std::string& path) {
  for (std::string_view bytes : pieces) {
    while (!bytes.empty()) {
      const ssize_t written = write(draft.get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail_with_errno("write", path);
      if (written > 0) bytes.remove_prefix(written);
    }
  }
  if (durable && fsync(draft.get()) != 0) fail_with_errno("write", path);
  // Some file systems report a full disk only at a close. That of a copy keeps the lock.
  const int copy = fcntl(draft.get(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0 || close(copy) != 0) fail_with_errno("write", path);
}

}  // namespace

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

bool exists(const std::string& path) { return access(c_path(path), F_OK) == 0; }

bool make_folder(const std::string& path) {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(c_path(path), error);
  errno = error.value();
  if (error) fail_with_errno("make the folder", path);
  return is_new;
}

void remove_file(const std::string& path) { unlink(c_path(path)); }

std::optional<int64_t> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const std::string_view digits = name.substr(prefix.size());
  uint32_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return std::to_string(number) == digits ? std::optional<int64_t>(number) : std::nullopt;
}

bool is_hex_word(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> read_if_there(const std::string& path) {
  const SourceLog::Scope unlogged(nullptr);
  try {
    return exists(path) ? std::optional(read_file(path)) : std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    return std::nullopt;
  }
}

bool publish(const std::string& folder, std::string_view name,
             const std::vector<std::string_view>& pieces, Publishing how) {
  constexpr int kAttempts = 4;  // A sweep may take a draft in the instant before it is locked.
  const std::string path = text("{}/{}", folder, name);
  for (int attempt = 1;; ++attempt) {
    const std::string draft_path = text("{}/{}{:016x}", folder, kDraftPrefix, system_entropy());
    const Descriptor draft(draft_path, O_WRONLY | O_CREAT | O_EXCL);
    if (!draft.is_open()) fail_with_errno("create", path);
    draft.try_lock(LOCK_EX);
    try {
      write_draft(draft, pieces, how.durable, path);
      if (how.replaces ? rename(draft_path.c_str(), path.c_str()) == 0
                       : rename_unless_taken(draft_path.c_str(), path.c_str())) {
        break;
      }
      if (errno == ENOENT && attempt < kAttempts) continue;
      if (errno != EEXIST) fail_with_errno("create", path);
    } catch (...) {
      remove_file(draft_path);
      throw;
    }
    remove_file(draft_path);
    return false;
  }
  if (how.durable) fsync(Descriptor(folder, O_RDONLY).get());
  return true;
}

void sweep_drafts(const std::string& folder) {
  for (const std::string& name : names_in(folder)) {
    if (!is_draft(name)) continue;
    const std::string path = text("{}/{}", folder, name);
    if (const Descriptor draft(path, O_WRONLY); draft.try_lock(LOCK_EX)) remove_file(path);
  }
}

// The lock belongs to the open file, which a mapping keeps open. Where there are no locks, the
// lease holds all the same, since remove_if_unused() gets none either.
std::unique_ptr<Lease> Lease::take(const std::string& folder) {
  const std::string path = text("{}/{}", folder, kLockName);
  const Descriptor lock(path, O_RDONLY | (exists(path) ? 0 : O_CREAT));
  if (!lock.is_open() && errno == ENOENT) return nullptr;
  struct stat status{};
  if (!lock.is_open() || fstat(lock.get(), &status) != 0) fail_with_errno("open", path);
  if (!lock.try_lock(LOCK_SH) && errno == EWOULDBLOCK) return nullptr;
  auto lease = std::make_unique<Lease>(path, status.st_ino,
                                       mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, lock.get(), 0));
  return lease->holds() ? std::move(lease) : nullptr;
}

Lease::~Lease() {
  if (mapping_ != MAP_FAILED) munmap(mapping_, 1);
}

bool Lease::holds() const {
  struct stat status{};
  return stat(lock_path_.c_str(), &status) == 0 && status.st_ino == inode_;
}

void remove_if_unused(const std::string& folder, const std::function<bool()>& is_unwanted) {
  std::error_code error;
  if (std::filesystem::is_symlink(folder, error) || !is_unwanted()) return;
  const std::string lock_path = text("{}/{}", folder, kLockName);
  const Descriptor lock(lock_path, O_WRONLY);
  if (lock.is_open()) {
    if (!lock.try_lock(LOCK_EX) || !is_unwanted()) return;
    // Without this one, what a kill leaves behind counts as unfinished.
    remove_file(text("{}/{}", folder, kLengthName));
    for (const std::string& name : names_in(folder)) {
      if (number_after(kChunkPrefix, name) || number_after(kSourcesPrefix, name) ||
          name == kResumeName || is_draft(name)) {
        remove_file(text("{}/{}", folder, name));
      }
    }
    remove_file(lock_path);
  }
  rmdir(folder.c_str());
}

}  // namespace feedline::store
