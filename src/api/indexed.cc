#include "api/indexed.h"

#include <algorithm>
#include <map>

#include "runtime/iteration.h"
#include "stages/records.h"
#include "stages/stages.h"

namespace feedline {
namespace {

using stages::Shard;
using stages::ShardList;

// Gives a plan other sources of records. A stage that it uses twice stays one stage.
class SourceReplacer {
 public:
  explicit SourceReplacer(std::function<StagePtr(const ShardList&)> source)
      : source_(std::move(source)) {}

  StagePtr rebuild(const StagePtr& stage) {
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

}  // namespace

StagePtr indexed(const StagePtr& plan, const std::function<void()>& poll) {
  const auto stand_in = [](const ShardList& /*list*/) {
    const Value record(Tensor::scalar(Bytes()));
    return stages::from_tensors({&record, 1});
  };
  stages::require_indexable(*SourceReplacer(stand_in).rebuild(plan));
  const auto source = [&](const ShardList& list) {
    return stages::indexed_records(list_shards(list.shards, poll), list.format, list.order, poll);
  };
  return SourceReplacer(source).rebuild(plan);
}

}  // namespace feedline
