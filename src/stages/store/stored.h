#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/stage.h"

// The stages whose elements are in Feedline's own files. Each `poll` is called now and then during
// long work; it may be empty, and may throw.
namespace feedline::stages {

struct CacheRequest {
  // A snapshot keeps what other plans have stored at its path, and a cache replaces that.
  bool is_snapshot = false;
  std::string path;
  bool compress = false;
  std::optional<std::string> version{};  // As store_key() takes it.
};

// The stages above it that have no seed take the seeds that the cache was begun with.
StagePtr file_cache(const StagePtr& input, const CacheRequest& request,
                    const std::function<void()>& poll = {});
bool is_file_cache(const Stage& stage);

// Of a file cache over a stream. Throws unless a run has reached the end.
int64_t stored_length(const Stage& cache, const std::function<void()>& poll);
// The same elements, indexable. A run fails if the cache no longer has that length.
StagePtr indexed_cache(StagePtr cache, int64_t length);

struct Loaded {
  StagePtr stage;
  std::string structure;
  std::vector<int64_t> shard_sizes;  // In the order of the shards' numbers.
};

// The elements come as they were saved, or else `by_shard`.
Loaded load(const std::string& path, bool by_shard, const std::function<void()>& poll = {});

}  // namespace feedline::stages
