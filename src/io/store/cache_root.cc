#include "io/store/cache_root.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/random.h"

namespace feedline::store {
namespace {

constexpr Format kSeedsFormat{"FLSE", "list of seeds", kFormatVersion};
constexpr std::string_view kSeedsSuffix = ".seeds";
constexpr size_t kHexWord = 16;

// "<key>-<seeds>-<generation>".
bool is_cache_folder(std::string_view name) {
  return name.size() > (2 * kHexWord) + 1 && is_hex_word(name.substr(0, kHexWord)) &&
         name[kHexWord] == '-' && is_hex_word(name.substr(kHexWord + 1, kHexWord)) &&
         number_after("-", name.substr((2 * kHexWord) + 1));
}

std::optional<std::vector<uint64_t>> decode_seeds(std::string_view sealed) {
  try {
    Reader in(unseal(kSeedsFormat, sealed));
    std::vector<uint64_t> seeds(in.length());
    for (uint64_t& seed : seeds) seed = in.word();
    return seeds;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

// With the format in the key, a release never meets a cache that it cannot read.
CacheRoot::CacheRoot(std::string path, uint64_t key, bool keeps_others)
    : path_(std::move(path)),
      key_(text("{:016x}", mix(key, kFormatVersion))),
      keeps_others_(keeps_others) {}

std::vector<uint64_t> CacheRoot::agree_on_seeds(const std::vector<uint64_t>& own) const {
  Writer out;
  out.count(own.size());
  for (const uint64_t seed : own) out.word(seed);
  const std::string sealed = seal(kSeedsFormat, out.take());
  const std::string name = text("{}{}", key_, kSeedsSuffix);
  make_folder(path_);
  for (bool is_taken = false;; is_taken = true) {
    const std::optional<std::string> stored = read_if_there(text("{}/{}", path_, name));
    const std::optional<std::vector<uint64_t>> seeds =
        stored ? decode_seeds(*stored) : std::nullopt;
    if (seeds && seeds->size() == own.size()) return *seeds;
    if (publish(path_, name, {sealed}, {.replaces = stored || is_taken})) return own;
  }
}

std::shared_ptr<CacheFolder> CacheRoot::open(uint64_t seeds, CacheFolder::Settings settings,
                                             const Poll& poll) const {
  settings.on_written = [root = *this](bool complete) {
    root.prune(root.keeps_others_ ? root.key_ : "", complete);
  };
  const std::string prefix = text("{}-{:016x}-", key_, seeds);
  std::set<int64_t, std::greater<>> generations;
  for (const std::string& name : names_in(path_)) {
    if (const std::optional<int64_t> number = number_after(prefix, name))
      generations.insert(*number);
  }
  // Another process's folder must not go with this one's object.
  CacheFolder::Settings shared = settings;
  shared.is_private = false;
  for (const int64_t generation : generations) {
    const std::string name = text("{}{}", prefix, generation);
    if (settings.is_private && !exists(text("{}/{}/{}", path_, name, kLengthName))) continue;
    std::shared_ptr<CacheFolder> folder = lease(name, shared);
    if (!folder || !folder->check(poll)) continue;
    if (folder->is_complete()) {
      prune(prefix, true);
    } else if (settings.is_private) {
      continue;
    }
    return folder;
  }
  return create(prefix, generations.empty() ? 0 : *generations.begin() + 1, settings, poll);
}

std::shared_ptr<CacheFolder> CacheRoot::scratch(const ElementSpec& spec) const {
  return create(text("{}-{:016x}-", key_, system_entropy()), 0, {.spec = spec, .is_private = true},
                {});
}

std::shared_ptr<CacheFolder> CacheRoot::lease(const std::string& name,
                                              const CacheFolder::Settings& settings) const {
  std::string path = text("{}/{}", path_, name);
  std::unique_ptr<Lease> taken = Lease::take(path);
  return taken ? std::make_shared<CacheFolder>(std::move(path), std::move(taken), settings)
               : nullptr;
}

// Processes that come at once choose the same name, and so share the folder.
std::shared_ptr<CacheFolder> CacheRoot::create(const std::string& prefix, int64_t generation,
                                               const CacheFolder::Settings& settings,
                                               const Poll& poll) const {
  constexpr int kAttempts = 1000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::string name = text("{}{}", prefix, generation + attempt);
    if (!make_folder(text("{}/{}", path_, name)) && settings.is_private) continue;
    std::shared_ptr<CacheFolder> folder = lease(name, settings);
    if (folder && folder->check(poll)) return folder;
  }
  fail(Code::kUnavailable, "cannot keep a folder in '{}': each new one is removed or locked",
       path_);
}

void CacheRoot::prune(std::string_view prefix, bool complete_too) const {
  sweep_drafts(path_);
  const std::vector<std::string> names = names_in(path_);
  std::set<std::string> emptied_keys;
  for (const std::string& name : names) {
    if (!name.starts_with(prefix) || !is_cache_folder(name)) continue;
    const std::string folder = text("{}/{}", path_, name);
    remove_if_unused(folder,
                     [&] { return complete_too || !exists(text("{}/{}", folder, kLengthName)); });
    if (!exists(folder)) emptied_keys.insert(name.substr(0, kHexWord));
  }
  for (const std::string& name : names_in(path_)) {
    if (is_cache_folder(name)) emptied_keys.erase(name.substr(0, kHexWord));
  }
  for (const std::string& key : emptied_keys)
    remove_file(text("{}/{}{}", path_, key, kSeedsSuffix));
}

}  // namespace feedline::store
