#include "stages/source_file.h"

#include <atomic>

#include "base/fail.h"
#include "base/host_lock.h"
#include "base/urls.h"
#include "io/remote/aliases.h"
#include "io/remote/remote_file.h"

namespace feedline::stages {

class SourceFile::Version {
 public:
  static constexpr int64_t kNotSeen = INT64_MIN;

  // The path is made absolute, since the program may change its folder.
  Version(const std::string& path, FileVersion version, uint64_t ends)
      : path_(absolute_path(path)),
        size_(version.size),
        ends_(ends),
        modified_ns_(version.modified_ns) {}
  Version(const Version&) = delete;
  Version& operator=(const Version&) = delete;
  ~Version() { delete first_; }

  bool is_object() const { return is_url(path_); }
  FileVersion get() const { return {size_, modified_ns_}; }
  uint64_t ends() const { return ends_; }

  std::unique_ptr<File> open() {
    std::unique_ptr<File> file = open_file(path_);
    const FileVersion now = file->version();
    if (int64_t seen = modified_ns_; seen == kNotSeen && hash_of_ends(*file) == ends_) {
      modified_ns_.compare_exchange_strong(seen, now.modified_ns);
    }
    if (now != get()) throw FileChanged("the file changed after reading began");
    return file;
  }

  // An object checks its version in every answer, so one File serves all the reads of a reader.
  std::unique_ptr<File> open_object(remote::Access access) {
    if (File* first = first_.exchange(nullptr)) return std::unique_ptr<File>(first);
    if (modified_ns_ == kNotSeen) open();
    return remote::reopen_object(path_, get(), access);
  }
  void keep_for_first_reader(std::unique_ptr<File> object) { first_ = object.release(); }

 private:
  const std::string path_;
  const uint64_t size_;
  const uint64_t ends_;
  std::atomic<int64_t> modified_ns_;
  std::atomic<File*> first_ = nullptr;  // Owned.
};

SourceFile::SourceFile(std::string path, RecordReading reading, FileVersion version, uint64_t ends)
    : path_(std::move(path)),
      reading_(std::move(reading)),
      version_(std::make_shared<Version>(path_, version, ends)) {}

Ref<SourceFile> SourceFile::look_at(const std::string& path, const RecordReading& reading) {
  std::unique_ptr<File> file =
      is_url(path) ? remote::open_object(path, remote::Access::kInOrder) : open_file(path);
  auto source = make_ref<SourceFile>(path, reading, file->version(), hash_of_ends(*file));
  if (is_url(path)) source->version_->keep_for_first_reader(std::move(file));
  return source;
}

std::string SourceFile::describe(RecordPosition position) const {
  return text("{} {} of '{}', offset {}", reading_.format->unit(), position.number, path_,
              position.offset);
}

std::unique_ptr<RecordFile> SourceFile::open(size_t block_size,
                                             std::shared_ptr<const StopToken> stop) const {
  class Reopening final : public File {
   public:
    Reopening(std::shared_ptr<Version> pinned, std::shared_ptr<const StopToken> token,
              std::unique_ptr<File> object)
        : pinned_(std::move(pinned)), token_(std::move(token)), object_(std::move(object)) {}

    FileVersion version() const override { return pinned_->get(); }
    void read(uint64_t offset, std::span<char> buffer) const override {
      if (*token_) throw Cancelled();
      object_ ? object_->read(offset, buffer) : pinned_->open()->read(offset, buffer);
    }

   private:
    std::shared_ptr<Version> pinned_;
    std::shared_ptr<const StopToken> token_;
    std::unique_ptr<File> object_;
  };
  // Only a reader of every record asks for blocks this large.
  const auto access =
      block_size >= (size_t{256} << 10) ? remote::Access::kInOrder : remote::Access::kUnknown;
  std::unique_ptr<File> object;
  if (version_->is_object()) {
    object = in_context(text("'{}'", path_), [&] { return version_->open_object(access); });
  }
  return std::make_unique<RecordFile>(
      path_, std::make_shared<Reopening>(version_, std::move(stop), std::move(object)), reading_,
      block_size);
}

void SourceFile::expect(RecordPosition position) {
  const std::lock_guard lock(mutex_);
  ++expected_.try_emplace(position.offset, position.number).first->second.uses;
}

Bytes SourceFile::fetch(RecordPosition position, const std::shared_ptr<const StopToken>& stop) {
  constexpr size_t kBlockBytes = size_t{16} << 10;
  host_lock::release();
  const std::lock_guard lock(mutex_);
  const auto wanted = expected_.try_emplace(position.offset, position.number, 1).first;
  if (!wanted->second.record && !wanted->second.fault) {
    const std::unique_ptr<RecordFile> file = open(kBlockBytes, stop);
    for (auto& [offset, each] : expected_) {
      if (each.record || each.fault) continue;
      try {
        each.record = Bytes(read_record_at(*file, {each.number, offset}));
      } catch (const Error& error) {
        each.fault = error;
        each.has_changed = dynamic_cast<const FileChanged*>(&error) != nullptr;
      }
    }
  }
  const Expected found = wanted->second;
  if (--wanted->second.uses == 0) expected_.erase(wanted);
  // Each caller gets an error of its own, since it goes on to locate it.
  if (found.fault && found.has_changed) throw FileChanged(found.fault->what());
  if (found.fault) throw Error(*found.fault);
  return found.record.value_or(Bytes());
}

void SourceFile::write(RecipeWriter& out) const {
  if (!out.begin_shared(*this)) return;
  out.string(out.sends_values() ? path_ : remote::alias_of(path_));
  out.count(version_->get().size);
  out.word(version_->ends());
  if (version_->is_object()) out.word(version_->get().modified_ns);  // The hash of its tag.
}

Ref<SourceFile> SourceFile::read(RecipeReader& in, const RecordReading& reading) {
  return in.shared<SourceFile>(nullptr, [&] {
    const std::string path = remote::path_of_alias(in.string());
    FileVersion version{in.count(), Version::kNotSeen};
    const uint64_t ends = in.word();
    if (const uint64_t tag = is_url(path) ? in.word() : 0) {
      version.modified_ns = static_cast<int64_t>(tag);
    }
    return make_ref<SourceFile>(path, reading, version, ends);
  });
}

std::string_view read_record_at(RecordFile& file, RecordPosition position, size_t extent) {
  file.move_to(position, extent);
  const std::optional<Piece> piece = file.next();
  if (!piece || !piece->is_record) {
    throw FileChanged(
        text("there is no record at offset {}: the file has changed", position.offset));
  }
  return piece->record;
}

}  // namespace feedline::stages
