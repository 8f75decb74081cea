#pragma once

#include <functional>
#include <string>

#include "feedline/options.h"
#include "plan/stage.h"

namespace feedline {

struct SaveRequest {
  std::string path;
  std::string structure{};
  bool compress = false;
  // The first component is then an integer scalar that numbers the element's shard, and is not
  // saved.
  bool has_shards = false;
};

// Writes the next epoch of `plan`. Meanwhile it calls `poll`, which may be empty and may throw.
void save_plan(const StagePtr& plan, const Options& options, const SaveRequest& request,
               const std::function<void()>& poll = {});

}  // namespace feedline
