#pragma once

#include <functional>
#include <memory>

#include "runtime/workers/transport.h"

namespace feedline::test {

// What a worker does with its next request.
enum class Fate : uint8_t { kServes, kDies, kHangs };

// Workers that live in this process, and learn of their run only through its messages.
std::shared_ptr<const WorkerSource> workers_in_threads(int count, std::function<Fate()> fate = {},
                                                       Nanos timeout = std::chrono::hours(1));

}  // namespace feedline::test
