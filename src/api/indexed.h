#pragma once

#include <functional>

#include "plan/stage.h"

namespace feedline {

// `plan` with its record files indexed and its file caches filled. It throws, before reading any,
// if that would not make the plan indexable. While it reads it calls `poll`, which may throw.
StagePtr indexed(const StagePtr& plan, const std::function<void()>& poll = {});

}  // namespace feedline
