#include "api/indexed.h"

#include <algorithm>
#include <map>

#include "runtime/iteration.h"
#include "stages/records.h"
#include "stages/stages.h"
#include "stages/store/stored.h"

namespace feedline {
namespace {

using stages::Shard;
using stages::ShardList;

// Gives a plan other sources of records, and indexable file caches. A stage that it uses twice
// stays one stage.
class SourceReplacer {
 public:
  SourceReplacer(std::function<StagePtr(const ShardList&)> source,
                 std::function<int64_t(const StagePtr&)> fill_cache)
      : source_(std::move(source)), fill_cache_(std::move(fill_cache)) {}

  StagePtr rebuild(const StagePtr& stage) {
    if (stage->traits().indexable) return stage;
    if (stages::is_file_cache(*stage)) {
      StagePtr& result = rebuilt_[stage.get()];
      return result ? result : result = stages::indexed_cache(stage, fill_cache_(stage));
    }
    const std::optional<ShardList> list = stages::shard_list_of(*stage);
    if (!list && (!stage->traits().has_files || stage->role() == Stage::Role::kBarrier))
      return stage;
    if (stage->is_inner()) invalid("files cannot be indexed inside flat_map or interleave");
    StagePtr& result = rebuilt_[stage.get()];
    if (result) return result;
    if (list) return result = source_(*list);
    std::vector<StagePtr> inputs;
    for (const StagePtr& input : stage->inputs()) inputs.push_back(rebuild(input));
    return result = with_inputs(*stage, std::move(inputs));
  }

 private:
  std::function<StagePtr(const ShardList&)> source_;
  std::function<int64_t(const StagePtr&)> fill_cache_;  // Gives its length.
  std::map<const Stage*, StagePtr> rebuilt_;
};

std::vector<Shard> list_shards(const StagePtr& names, const std::function<void()>& poll) {
  if (names->cardinality() == kInfiniteCardinality) {
    invalid("the list of files is endless; repeat the records instead");
  }
  std::vector<Shard> shards;
  Iteration iteration(names, Options(), EpochChoice{.named = 0});
  while (const std::optional<Element> element = iteration.next(poll)) {
    shards.push_back(Shard::of(*element));
  }
  // Positions must mean the same in every run.
  if (names->random_depth() > 0) std::ranges::sort(shards);
  return shards;
}

// Skipping computes what the cache lacks, and reads nothing that it has. Only errors get through.
int64_t fill_file_cache(const StagePtr& cache, const std::function<void()>& poll) {
  if (cache->cardinality() == kInfiniteCardinality) invalid("an endless cache has no index");
  Iteration(stages::skip(cache, INT64_MAX), Options(), EpochChoice{.named = 0}).next(poll);
  return stages::stored_length(*cache, poll);
}

}  // namespace

StagePtr indexed(const StagePtr& plan, const std::function<void()>& poll) {
  const auto stand_in = [](const ShardList& /*list*/) {
    const Value record(Tensor::scalar(Bytes()));
    return stages::from_tensors({&record, 1});
  };
  const auto any_length = [](const StagePtr& /*cache*/) { return 1; };
  stages::require_indexable(*SourceReplacer(stand_in, any_length).rebuild(plan));
  const auto source = [&](const ShardList& list) {
    return stages::indexed_records(list_shards(list.shards, poll), list.format, list.order, poll);
  };
  const auto fill = [&](const StagePtr& cache) { return fill_file_cache(cache, poll); };
  return SourceReplacer(source, fill).rebuild(plan);
}

}  // namespace feedline
