#include "io/remote/disk_cache.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <tuple>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"
#include "base/random.h"
#include "base/wire.h"
#include "io/source_log.h"
#include "io/store/folder.h"

namespace feedline::remote {
namespace {

// Each page has its own checksum, so that one record can be read without its whole block.
constexpr uint64_t kPageBytes = uint64_t{16} << 10;
constexpr uint64_t kPageSumBytes = 8;
constexpr uint64_t kStoredPageBytes = kPageBytes + kPageSumBytes;

// Counting the folder is slow, so each count allows this process some bytes until the next.
struct CacheAllowance {
  ForkSafeMutex mutex;
  std::string folder;
  uint64_t limit = 0;
  uint64_t bytes = 0;
};

void shrink_cache_folder(const std::string& folder, uint64_t most) {
  namespace fs = std::filesystem;
  store::sweep_drafts(folder);
  std::vector<std::tuple<fs::file_time_type, uint64_t, std::string>> blocks;
  uint64_t total = 0;
  for (const std::string& name : store::names_in(folder)) {
    if (!store::is_hex_word(std::string_view(name).substr(0, name.find('-')))) continue;
    std::string path = text("{}/{}", folder, name);
    std::error_code error;
    const uint64_t size = fs::file_size(path, error);
    if (error) continue;
    total += size;
    const fs::file_time_type used = fs::last_write_time(path, error);
    blocks.emplace_back(used, size, std::move(path));
  }
  std::ranges::sort(blocks);
  for (const auto& [used, size, path] : blocks) {
    if (total <= most) return;
    store::remove_file(path);
    total -= size;
  }
}

}  // namespace

DiskCache::DiskCache(const Settings& settings, const std::string& url, FileVersion version)
    : folder_(settings.cache_dir + "/blocks-v1"),
      limit_(settings.cache_bytes),
      key_(hash_bytes(url, mix(mix(version.size, version.modified_ns), settings.block_bytes))) {}

std::string DiskCache::name_of_block(uint64_t block) const {
  return text("{:016x}-{}", key_, block);
}

uint64_t DiskCache::checksum(uint64_t position, std::string_view page) const {
  return hash_bytes(page, mix(key_, position));
}

bool DiskCache::has(uint64_t block) const {
  return store::exists(text("{}/{}", folder_, name_of_block(block)));
}

bool DiskCache::read(uint64_t block, uint64_t offset, std::span<char> buffer) const {
  if (!has(block)) return false;
  const std::string path = text("{}/{}", folder_, name_of_block(block));
  const SourceLog::Scope unlogged(nullptr);
  try {
    const std::unique_ptr<File> file = open_file(path);
    for (std::string stored; !buffer.empty();) {
      const uint64_t start = offset / kPageBytes * kStoredPageBytes;
      const uint64_t within = offset % kPageBytes;
      if (file->version().size <= start + within + kPageSumBytes) damaged("the block is short");
      stored.resize(std::min(kStoredPageBytes, file->version().size - start));
      file->read(start, stored);
      const std::string_view page = std::string_view(stored).substr(kPageSumBytes);
      if (Reader(stored).word() != checksum(block + offset - within, page)) damaged("a bad page");
      const size_t copied = page.copy(buffer.data(), buffer.size(), within);
      buffer = buffer.subspan(copied);
      offset += copied;
    }
  } catch (const Error&) {
    store::remove_file(path);
    return false;
  }
  std::error_code ignored;
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
  return true;
}

void DiskCache::write(uint64_t block, std::string_view bytes) const {
  std::string stored;
  stored.reserve((bytes.size() / kPageBytes + 1) * kStoredPageBytes);
  for (uint64_t start = 0; start < bytes.size(); start += kPageBytes) {
    const std::string_view page = bytes.substr(start, kPageBytes);
    Writer sum;
    sum.word(checksum(block + start, page));
    stored.append(sum.take()).append(page);
  }
  try {
    store::make_folder(folder_);
    make_room(stored.size());
    store::publish(folder_, name_of_block(block), {stored}, {.replaces = true});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the block is fetched again next time.
  }
}

void DiskCache::make_room(uint64_t bytes) const {
  static CacheAllowance& allowance = *new CacheAllowance;  // Threads may outlive static objects.
  const uint64_t room = std::max(limit_ / 16, bytes);
  {
    const std::lock_guard lock(allowance.mutex);
    if (allowance.folder == folder_ && allowance.limit == limit_ && allowance.bytes >= bytes) {
      allowance.bytes -= bytes;
      return;
    }
    allowance.folder = folder_;
    allowance.limit = limit_;
    allowance.bytes = room - bytes;
  }
  shrink_cache_folder(folder_, limit_ - std::min(room, limit_));
}

}  // namespace feedline::remote
