#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/store/cache_folder.h"

namespace feedline::store {

// The folder that a user named, as one plan sees it. It has a CacheFolder for each plan, set of
// seeds and version of the source files that has used it, until that is outdated.
class CacheRoot {
 public:
  // Unless it `keeps_others`, the folders of other plans count as outdated.
  CacheRoot(std::string path, uint64_t key, bool keeps_others);

  // The seeds of the first process that came, which are `own` if this is that.
  std::vector<uint64_t> agree_on_seeds(const std::vector<uint64_t>& own) const;

  // A folder that is current, or else a new one. A private one is only taken over when complete.
  std::shared_ptr<CacheFolder> open(uint64_t seeds, CacheFolder::Settings settings,
                                    const Poll& poll) const;
  // A new private folder, which is never completed.
  std::shared_ptr<CacheFolder> scratch(const ElementSpec& spec) const;

 private:
  std::shared_ptr<CacheFolder> lease(const std::string& name,
                                     const CacheFolder::Settings& settings) const;
  std::shared_ptr<CacheFolder> create(const std::string& prefix, int64_t generation,
                                      const CacheFolder::Settings& settings,
                                      const Poll& poll) const;
  // Of the folders that nobody uses and whose names start with `prefix`.
  void prune(std::string_view prefix, bool complete_too) const;

  std::string path_;
  std::string key_;
  bool keeps_others_;
};

}  // namespace feedline::store
