// An interleave over files that remembers them, so that it can be indexed, and may know its length.

#include <algorithm>

#include "plan/held.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "stages/records.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

class ShardsCursor final : public Cursor {
 public:
  ShardsCursor(Node& node, const Context& context)
      : node_(node), input_(node.input().open(context)), missing_(node.stage().cardinality()) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const size_t before = out.size();
    const Flow flow = input_->pull(out, limit);
    if (missing_ <= 0) return flow;
    const auto pulled = std::span(out).subspan(before);
    // A fault explains whatever is missing.
    missing_ = std::ranges::any_of(pulled, &Recipe::has_failed) ? 0 : missing_ - std::ssize(pulled);
    if (flow != Flow::kEnd || missing_ <= 0) return flow;
    if (pulled.size() == limit) return Flow::kMore;
    Error error(Code::kDataLoss, text("the files lack {} of the {} records that they should hold",
                                      missing_, node_.stage().cardinality()));
    error.locate(node_.label());
    out.push_back(hold({{}, std::make_exception_ptr(error)}));
    return Flow::kEnd;
  }

  void save_state(RecipeWriter& out) const override {
    out.integer(missing_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    missing_ = in.integer();
    input_->restore(in);
  }

  Node& node_;
  CursorPtr input_;
  int64_t missing_;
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
    return std::make_unique<ShardsCursor>(node, context);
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
    const std::vector<Value> shard = trace->arguments();
    const bool is_part = shard.size() == 3 && spec[0].dtype == DType::kString;
    StagePtr inner =
        records(from_tensors(std::span(shard).first(is_part ? 1 : shard.size())), format);
    if (is_part) {
      inner = skip(inner, Count(shard[1], "the first record"));
      inner = take(inner, Count(shard[2], "the count of records"));
    }
    return DatasetFunction::finish(*trace, std::move(inner));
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
