// An interleave over files whose length is known from elsewhere.

#include "plan/node.h"
#include "stages/records.h"
#include "stages/stages.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

class ShardsStage final : public Stage, public ReadsShards {
 public:
  ShardsStage(StagePtr interleaved, int64_t length)
      : Stage("shards", Role::kOrder, {std::move(interleaved)}) {
    cardinality_ = at_least(0, length, "the length");
  }

  std::optional<ShardList> shard_list() const override { return shard_list_of(input()); }

  CursorPtr open(Node& node, const Context& context) const override {
    return pass_through(node.input().open(context));
  }

  void write(PlanWriter& out) const override { out.count(cardinality_); }
};

const bool kShardsStageRegistered = register_stage("shards", [](PlanReader& in) {
  return make_stage<ShardsStage>("shards", in.input(), in.index());
});

DatasetFunction trace_shard_reading(const ElementSpec& spec, const NamedFormat& format) {
  return with_trace("", spec, [&](Trace& trace) {
    return DatasetFunction::finish(trace, records(from_tensors(trace.arguments()), format));
  });
}

}  // namespace

StagePtr interleaved_records(StagePtr shards, const NamedFormat& format, const ShardOrder& order,
                             std::optional<int64_t> length) {
  const DatasetFunction reading = trace_shard_reading(shards->spec(), format);
  StagePtr interleaved =
      interleave(std::move(shards), reading, order.cycle_length, order.block_length, {});
  return length ? make_stage<ShardsStage>("shards", std::move(interleaved), *length) : interleaved;
}

}  // namespace feedline::stages
