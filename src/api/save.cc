// Saving, and the methods of Dataset that store elements in files.

#include "api/save.h"

#include "base/dtypes.h"
#include "feedline/dataset.h"
#include "io/store/saved.h"
#include "runtime/iteration.h"
#include "stages/store/stored.h"

namespace feedline {

void save_plan(const StagePtr& plan, const Options& options, const SaveRequest& request,
               const std::function<void()>& poll) {
  constexpr auto kTimeBetweenPolls = std::chrono::milliseconds(50);
  in_context("save", [&] {
    if (request.path.empty()) invalid("the path is empty");
    if (plan->cardinality() == kInfiniteCardinality) invalid("the dataset is endless");
    ElementSpec spec = plan->spec();
    if (request.has_shards) {
      if (!is_integer(spec.at(0).dtype) || spec[0].shape.rank() > 0) {
        fail(Code::kWrongType, "shard_func must give an integer scalar, got {}", spec[0]);
      }
      spec.erase(spec.begin());
    }
    Iteration iteration(plan, options, EpochChoice());
    store::SaveWriter writer(absolute_path(request.path), spec, request.structure,
                             request.compress);
    Clock::time_point next_poll = Clock::now() + kTimeBetweenPolls;
    while (std::optional<Element> element = iteration.next(poll)) {
      int64_t shard = 0;
      if (request.has_shards) {
        if (element->front().size() != 1) invalid("shard_func must give an integer scalar");
        shard = integer_at(element->front());
        element->erase(element->begin());
      }
      writer.add(*element, shard);
      if (poll && Clock::now() >= next_poll) {
        poll();
        next_poll = Clock::now() + kTimeBetweenPolls;
      }
    }
    writer.commit();
  });
}

Dataset Dataset::cache(const std::string& path, const StoreOptions& options) const {
  if (path.empty()) return cache();
  return then(stages::file_cache(stage_, {false, path, options.compress, options.version}));
}

Dataset Dataset::snapshot(const std::string& path, const StoreOptions& options) const {
  return then(stages::file_cache(stage_, {true, path, options.compress, options.version}));
}

void Dataset::save(const std::string& path, const StoreOptions& options) const {
  save_plan(stage_, options_, {.path = path, .compress = options.compress});
}

Dataset Dataset::load(const std::string& path) { return Dataset(stages::load(path, false).stage); }

}  // namespace feedline
