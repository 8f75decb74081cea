#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/file.h"
#include "io/remote/settings.h"

namespace feedline::remote {

// The blocks of one version of an object, in a folder that objects and processes share. It only
// saves time, so no fault of its own is reported. docs/cache-format.md has its bytes. Thread-safe.
class DiskCache {
 public:
  DiskCache(const Settings& settings, const std::string& url, FileVersion version);

  // A block goes by its offset in the object.
  bool has(uint64_t block) const;
  // Reads from `offset` in the block. Returns false if that is absent or damaged.
  bool read(uint64_t block, uint64_t offset, std::span<char> buffer) const;
  // It makes room by removing the blocks, of any object, that were used longest ago.
  void write(uint64_t block, std::string_view bytes) const;

 private:
  std::string name_of_block(uint64_t block) const;
  uint64_t checksum(uint64_t position, std::string_view page) const;
  void make_room(uint64_t bytes) const;

  std::string folder_;
  uint64_t limit_;
  uint64_t key_;
};

}  // namespace feedline::remote
