#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>

#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/batching.h"
#include "stages/probe.h"
#include "stages/sequences.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kBucketKind = "bucket_by_sequence_length";

// Whether a tensor of this spec may be one number.
bool may_be_a_length(const TensorSpec& spec) {
  const bool is_number =
      is_integer(spec.dtype) || spec.dtype == DType::kFloat32 || spec.dtype == DType::kFloat64;
  return is_number && std::ranges::all_of(spec.shape, [](int64_t dim) {
           return dim == 1 || dim == Shape::kUnknown;
         });
}

size_t bucket_for(const Bucketing& bucketing, const Probed& element) {
  const Tensor& lengths = element.verdicts();
  if (!element.is_in_column() && lengths.size() != 1) {
    invalid("the length must be one number, got shape {}", lengths.shape());
  }
  const bool is_single = lengths.dtype() == DType::kFloat32;
  const int64_t place = element.place();
  double value = 0;
  if (is_integer(lengths.dtype())) {
    value = static_cast<double>(integer_at(lengths, place));
  } else {
    value = is_single ? lengths.data<float>()[place] : lengths.data<double>()[place];
  }
  if (std::isnan(value)) invalid("the length is NaN");
  const std::vector<double>& boundaries = bucketing.boundaries;
  const auto above = std::ranges::find_if(boundaries, [&](double boundary) {
    return value < (is_single ? static_cast<float>(boundary) : boundary);
  });
  if (above == boundaries.end() && bucketing.pad == Bucketing::Pad::kToBoundary) {
    invalid("with pad_to_bucket_boundary, a length must be below the last boundary, got {}", value);
  }
  return above - boundaries.begin();
}

// The batches of one bucket.
class BucketForm final : public BatchingForm {
 public:
  BucketForm(Node& node, const Bucketing& bucketing, size_t bucket)
      : BatchingForm(node, /*keeps_rows_apart=*/false),
        bucket_(bucket),
        pads_(bucketing.pad != Bucketing::Pad::kNot),
        padding_(bucketing.padding) {
    if (bucketing.pad != Bucketing::Pad::kToBoundary || bucket == bucketing.boundaries.size())
      return;
    for (Shape& shape : padding_.shapes) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] != Shape::kUnknown) continue;
        shape[axis] = std::max<int64_t>(static_cast<int64_t>(bucketing.boundaries[bucket]) - 1, 0);
      }
    }
  }

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return pads_ ? padding_evaluator(*this, workspace, padding_)
                 : stacking_evaluator(*this, workspace);
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    BatchingForm::write(recipe, out);
    out.count(bucket_);
  }

 private:
  size_t bucket_;
  bool pads_;
  RowPadding padding_;
};

struct BucketState final : NodeState {
  BucketState(Node& node, const Probe& probe, const Bucketing& bucketing)
      : mapper(node, probe.mapping()) {
    for (size_t i = 0; i < bucketing.batch_sizes.size(); ++i)
      forms.emplace_back(node, bucketing, i);
  }

  Mapper mapper;
  std::deque<BucketForm> forms;
};

class BucketCursor final : public Cursor {
 public:
  BucketCursor(BucketState& state, const Context& context, const Probe& probe,
               const Bucketing& bucketing)
      : state_(state),
        bucketing_(bucketing),
        input_(state.mapper.node(), probe.open_input(state.mapper.node(), context),
               Probed::in_columns(probe.plan(state.mapper, context))),
        buckets_(bucketing.batch_sizes.size()) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const size_t end = out.size() + limit;
    const Flow flow = input_.has_next() ? Flow::kMore : input_.fetch(std::max(limit, least_room()));
    for (; out.size() < end && input_.has_next(); input_.pop()) add_next(out);
    if (flow != Flow::kEnd) return flow;
    for (size_t i = 0; i < buckets_.size() && !bucketing_.drop_remainder; ++i) {
      if (buckets_[i].empty()) continue;
      if (out.size() == end) return Flow::kMore;
      out.push_back(take_batch(i));
    }
    return Flow::kEnd;
  }

  // No batch can come from fewer elements.
  size_t least_room() const {
    size_t room = kMaxPull;
    for (size_t i = 0; i < buckets_.size(); ++i) {
      room = std::min<size_t>(room, bucketing_.batch_sizes[i] - buckets_[i].size());
    }
    return room;
  }

  void add_next(Recipes& out) {
    Probed element(input_.chunk(), input_.index());
    size_t bucket = 0;
    try {
      if (!element.has_failed()) bucket = bucket_for(bucketing_, element);
    } catch (const Error&) {
      element.fail_in(state_.mapper.node());
    }
    if (element.has_failed()) {
      out.push_back(element.take());
      return;
    }
    buckets_[bucket].push_back(element.take());
    if (std::ssize(buckets_[bucket]) == bucketing_.batch_sizes[bucket]) {
      out.push_back(take_batch(bucket));
      buckets_[bucket].reserve(bucketing_.batch_sizes[bucket]);
    }
  }

  Recipe take_batch(size_t bucket) {
    return state_.forms[bucket].make(std::exchange(buckets_[bucket], {}));
  }

  void save_state(RecipeWriter& out) const override {
    for (const Recipes& rows : buckets_) out.recipes(rows);
    input_.save(out);
  }
  void restore_state(RecipeReader& in) override {
    for (size_t i = 0; i < buckets_.size(); ++i) {
      buckets_[i] = in.recipes(state_.mapper.node().input());
      if (std::ssize(buckets_[i]) >= bucketing_.batch_sizes[i]) damaged("a bucket is too full");
    }
    input_.restore(in);
  }

  BucketState& state_;
  const Bucketing& bucketing_;
  ComputedInput input_;
  std::vector<Recipes> buckets_;
};

class BucketStage final : public ProbingStage, public MakesBatches {
 public:
  BucketStage(StagePtr source, GraphPtr length, bool ordered, Bucketing bucketing)
      : ProbingStage(kBucketKind, std::move(source), std::move(length), ordered),
        bucketing_(std::move(bucketing)) {
    check_arguments();
    const bool pads = bucketing_.pad != Bucketing::Pad::kNot;
    bucketing_.padding = pads ? bucketing_.padding.completed(spec_) : RowPadding();
    for (size_t i = 0; i < spec_.size(); ++i) {
      const Shape& row = pads ? bucketing_.padding.shapes[i] : spec_[i].shape;
      spec_[i].shape = row.with_inserted(0, Shape::kUnknown);
    }
    if (cardinality_ != kInfiniteCardinality) cardinality_ = kUnknownCardinality;
    make_groups(traits_, std::ranges::max(bucketing_.batch_sizes));
  }

  std::string arguments() const override {
    constexpr std::array kPads = {"", ", pad_to_bucket_boundary", ", no_padding"};
    return text("[{}], [{}]{}{}{}", join(bucketing_.boundaries), join(bucketing_.batch_sizes),
                kPads[static_cast<size_t>(bucketing_.pad)],
                bucketing_.drop_remainder ? ", drop_remainder" : "",
                probe_.is_ordered() ? ", in order" : "");
  }
  uint64_t content_hash() const override {
    Writer out;
    bucketing_.padding.write(out);
    return hash_bytes(out.take(), probe_.mapping().hash());
  }

  std::vector<int64_t> batch_sizes() const override { return bucketing_.batch_sizes; }
  StagePtr resized(StagePtr input, std::span<const int64_t> sizes) const override {
    Bucketing bucketing = bucketing_;
    bucketing.batch_sizes.assign(sizes.begin(), sizes.end());
    return make_stage<BucketStage>(kBucketKind, std::move(input),
                                   std::make_shared<Graph>(probe_.function()), probe_.is_ordered(),
                                   std::move(bucketing));
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<BucketCursor>(state(node), context, probe_, bucketing_);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    Recipes rows = in.recipes(node.input());
    if (rows.empty()) damaged("a batch has no rows");
    return read_batch_of(std::move(rows), node, in);
  }

  Recipe read_work(Node& node, RecipeReader& in) const override {
    Recipes rows = in.recipes(node.input());
    if (rows.empty()) return state(node).mapper.read(in);  // It is a probe's.
    return read_batch_of(std::move(rows), node, in);
  }

  void write(PlanWriter& out) const override {
    out.function(probe_.function());
    out.flag(probe_.is_ordered());
    out.count(bucketing_.boundaries.size());
    for (const double boundary : bucketing_.boundaries) out.word(std::bit_cast<uint64_t>(boundary));
    for (const int64_t size : bucketing_.batch_sizes) out.count(size);
    out.count(static_cast<uint64_t>(bucketing_.pad));
    bucketing_.padding.write(out);
    out.flag(bucketing_.drop_remainder);
  }

 private:
  Recipe read_batch_of(Recipes rows, Node& node, RecipeReader& in) const {
    return state(node).forms[in.index(std::ssize(bucketing_.batch_sizes))].make(std::move(rows));
  }

  void check_arguments() const {
    const ElementSpec length = probe_.function().spec_of(probe_.function().outputs);
    if (length.size() != 1 || !may_be_a_length(length[0])) {
      fail(Code::kWrongType, "the length must be one number, got {}", describe(length));
    }
    if (bucketing_.batch_sizes.size() != bucketing_.boundaries.size() + 1) {
      invalid("{} boundaries make {} buckets, but there are {} batch sizes",
              bucketing_.boundaries.size(), bucketing_.boundaries.size() + 1,
              bucketing_.batch_sizes.size());
    }
    for (const int64_t size : bucketing_.batch_sizes) at_least(1, size, "a batch size");
    for (const double boundary : bucketing_.boundaries) {
      const bool is_size = boundary == std::floor(boundary) && std::abs(boundary) <= 0x1p53;
      if (std::isnan(boundary) || (bucketing_.pad == Bucketing::Pad::kToBoundary && !is_size)) {
        invalid("a boundary cannot be {}", boundary);
      }
    }
  }

  BucketState& state(Node& node) const { return node.state<BucketState>(probe_, bucketing_); }

  Bucketing bucketing_;
};

const bool kBucketStageRegistered = register_stage(kBucketKind, [](PlanReader& in) {
  const TracedFunction length{in.function(), {}};
  const bool ordered = in.flag();
  Bucketing bucketing;
  bucketing.boundaries.resize(in.length());
  for (double& boundary : bucketing.boundaries) boundary = std::bit_cast<double>(in.word());
  bucketing.batch_sizes.resize(bucketing.boundaries.size() + 1);
  for (int64_t& size : bucketing.batch_sizes) size = in.index();
  bucketing.pad = static_cast<Bucketing::Pad>(in.index(static_cast<int>(Bucketing::Pad::kCount)));
  bucketing.padding = RowPadding::read(in);
  bucketing.drop_remainder = in.flag();
  return bucket_by_sequence_length(in.input(), length, ordered, std::move(bucketing));
});

}  // namespace

StagePtr bucket_by_sequence_length(StagePtr input, const TracedFunction& length, bool ordered,
                                   Bucketing bucketing) {
  if (length.captures.empty()) {
    return make_stage<BucketStage>(kBucketKind, std::move(input), length.graph, ordered,
                                   std::move(bucketing));
  }
  // Captured values must not be batched. So a map adds the length, which goes once it is used.
  const size_t width = input->spec().size();
  input = map(std::move(input), {with_inputs_as_outputs(*length.graph, width), length.captures},
              ordered ? std::nullopt : std::optional(kAutotune));
  const auto trace = Trace::begin(length.graph->name, input->spec());
  const std::vector<Value> components = trace->arguments();
  const TracedFunction added = trace->finish(std::span(components).subspan(width));
  RowPadding& padding = bucketing.padding;
  padding.shapes.resize(std::max(padding.shapes.size(), width), Shape::unknown());
  padding.shapes.push_back(input->spec().back().shape.has_rank() ? Shape::unknown() : Shape());
  if (!padding.values.empty()) padding.values.emplace_back();
  return first_components(bucket_by_sequence_length(input, added, false, std::move(bucketing)),
                          width);
}

}  // namespace feedline::stages
