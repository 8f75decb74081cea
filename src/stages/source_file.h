#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/record_file.h"
#include "plan/recipe_wire.h"
#include "plan/runtime.h"

namespace feedline::stages {

// A file of records, as it was first seen: reading fails once it has changed. A local one is open
// only during each read, so an idle run holds no file. Thread-safe.
class SourceFile final : public Payload {
 public:
  SourceFile(std::string path, RecordReading reading, FileVersion version, uint64_t ends);
  // As it is now. For a URL this starts reading ahead, which the next open() takes over.
  static Ref<SourceFile> look_at(const std::string& path, const RecordReading& reading);

  const std::string& path() const { return path_; }
  // "record 5 of 'path', at offset 80".
  std::string describe(RecordPosition position) const;

  // Its reads throw Cancelled while `stop` is set.
  std::unique_ptr<RecordFile> open(size_t block_size, std::shared_ptr<const StopToken> stop) const;

  // Says that fetch() will be called for this position. Where the file can only be read in order,
  // all such records are then fetched in one pass.
  void expect(RecordPosition position);
  Bytes fetch(RecordPosition position, const std::shared_ptr<const StopToken>& stop);

  // A state keeps the size and the hash of the ends, which survive a copy.
  void write(RecipeWriter& out) const;
  static Ref<SourceFile> read(RecipeReader& in, const RecordReading& reading);

 private:
  class Version;
  struct Expected {
    int64_t number = 0;
    int uses = 0;
    std::optional<Bytes> record{};
    std::optional<Error> fault{};
    bool has_changed = false;  // Whether that was a FileChanged.
  };

  const std::string path_;
  const RecordReading reading_;
  const std::shared_ptr<Version> version_;
  std::mutex mutex_;
  std::map<uint64_t, Expected> expected_;  // By offset.
};

// The record at `position`, valid until the file is used again.
std::string_view read_record_at(RecordFile& file, RecordPosition position, size_t extent = 0);

}  // namespace feedline::stages
