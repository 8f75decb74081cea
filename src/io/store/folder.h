#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The folders that stored datasets live in, which several processes use at once, and any of which
// may be killed or stopped at any moment. Nothing here waits for a lock.
namespace feedline::store {

// The names in a folder. One that cannot be listed has none.
std::vector<std::string> names_in(const std::string& folder);
bool exists(const std::string& path);
// Makes its parents too. Returns false if it was there.
bool make_folder(const std::string& path);
void remove_file(const std::string& path);

// 5 for the name "chunk-5" and the prefix "chunk-".
std::optional<int64_t> number_after(std::string_view prefix, std::string_view name);
// Whether the text is a word as "{:016x}" writes it.
bool is_hex_word(std::string_view text);

// The content of a file that is no source of anything computed. Nothing if there is no such file.
std::optional<std::string> read_if_there(const std::string& path);

struct Publishing {
  bool replaces = false;
  bool durable = false;  // It is on the disk, and not just with the system, on return.
};

// Writes a draft and renames it, so that others see all of the file or none. Unless it replaces,
// the first to publish a name wins, and for the others this returns false.
bool publish(const std::string& folder, std::string_view name,
             const std::vector<std::string_view>& pieces, Publishing how = {});

// Removes the drafts whose writers have died.
void sweep_drafts(const std::string& folder);

// Keeps remove_if_unused() from a folder, while it or a forked copy lives. It holds no descriptor.
class Lease {
 public:
  // Null if the folder is gone or going. Throws if it cannot be used.
  static std::unique_ptr<Lease> take(const std::string& folder);
  Lease(std::string lock_path, uint64_t inode, void* mapping)
      : lock_path_(std::move(lock_path)), inode_(inode), mapping_(mapping) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // False once someone has removed the folder by hand.
  bool holds() const;

 private:
  std::string lock_path_;
  uint64_t inode_;
  void* mapping_;
};

// Unless there is a lease on it: removes the files that Feedline writes, and then the folder if
// that leaves it empty. `is_unwanted` is asked before the folder is locked, and again after.
void remove_if_unused(const std::string& folder, const std::function<bool()>& is_unwanted);

// The names of the files in a leased folder.
inline constexpr std::string_view kChunkPrefix = "chunk-";
inline constexpr std::string_view kSourcesPrefix = "sources-";
inline constexpr std::string_view kLengthName = "length";
inline constexpr std::string_view kResumeName = "resume";

}  // namespace feedline::store
