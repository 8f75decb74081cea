// An interleave over files that remembers them, so that it can be indexed, and may know its length.

#include "plan/node.h"
#include "stages/records.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class ShardsCursor final : public Cursor {
 public:
  explicit ShardsCursor(CursorPtr input) : input_(std::move(input)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override { return input_->pull(out, limit); }
  void save_state(RecipeWriter& out) const override { input_->save(out); }
  void restore_state(RecipeReader& in) override { input_->restore(in); }

  CursorPtr input_;
};

class ShardsStage final : public Stage, public ReadsShards {
 public:
  ShardsStage(StagePtr interleaved, NamedFormat format, const ShardOrder& order,
              std::optional<int64_t> length)
      : Stage("shards", Role::kOrder, {std::move(interleaved)}),
        format_(std::move(format)),
        order_(order),
        length_(length) {
    if (input().kind() != "interleave") damaged("shards must follow an interleave");
    if (length) cardinality_ = at_least(0, *length, "the length");
  }

  // An interleave's first input is the map that gives its bindings.
  ShardList shard_list() const override {
    return {input().input().inputs().at(0), format_, order_};
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ShardsCursor>(node.input().open(context));
  }

  void write(PlanWriter& out) const override {
    format_.write(out);
    out.integer(order_.cycle_length);
    out.integer(order_.block_length);
    out.optional(length_);
  }

 private:
  NamedFormat format_;
  ShardOrder order_;
  std::optional<int64_t> length_;
};

const bool kShardsStageRegistered = register_stage("shards", [](PlanReader& in) {
  const NamedFormat format = NamedFormat::read(in);
  const ShardOrder order{in.integer(), in.integer()};
  return make_stage<ShardsStage>("shards", in.input(), format, order, in.optional());
});

DatasetFunction trace_shard_reading(const ElementSpec& spec, const NamedFormat& format) {
  const std::shared_ptr<Trace> trace = Trace::begin("", spec);
  try {
    return DatasetFunction::finish(*trace, records(from_tensors(trace->arguments()), format));
  } catch (...) {
    trace->abandon();
    throw;
  }
}

}  // namespace

StagePtr interleaved_records(StagePtr shards, const NamedFormat& format, const ShardOrder& order,
                             std::optional<int64_t> length) {
  const DatasetFunction reading = trace_shard_reading(shards->spec(), format);
  StagePtr interleaved =
      interleave(std::move(shards), reading, order.cycle_length, order.block_length, {});
  return make_stage<ShardsStage>("shards", std::move(interleaved), format, order, length);
}

}  // namespace feedline::stages
