#include <algorithm>
#include <numeric>

#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/open_rows.h"
#include "stages/sequences.h"

namespace feedline::stages {
namespace {

// A component gives its values, its segment ids and its positions.
constexpr size_t kPackedPerComponent = 3;
// Each sequence may be tried in all of them.
constexpr int64_t kMostOpenRows = 4096;

// Whether `sequence` has the shape of `packed` past the first dimension.
bool is_sequence_for(const Shape& sequence, const Shape& packed) {
  return sequence.rank() == packed.rank() &&
         std::equal(sequence.begin() + 1, sequence.end(), packed.begin() + 1);
}

class PackForm final : public PiecesForm {
 public:
  PackForm(Node& node, const Packing& packing) : PiecesForm(node), packing_(packing) {}

  const Shape& packed_shape(size_t component) const {
    return node().stage().spec()[packing_.places[component * kPackedPerComponent]].shape;
  }

 private:
  void join_pieces(const RowSpans& pieces, std::span<Slot> out) const override {
    for (size_t i = 0; i < packing_.lengths.size(); ++i) join_component(pieces, i, out);
  }

  void join_component(const RowSpans& pieces, size_t i, std::span<Slot> out) const {
    const auto places = std::span(packing_.places).subspan(i * kPackedPerComponent);
    const int64_t length = packing_.lengths[i];
    const Tensor& padding = packing_.padding_values[i];
    Tensor& values = out[places[0]].allocate(padding.dtype(), packed_shape(i));
    auto* segment_ids = out[places[1]].allocate(DType::kInt32, {length}).mutable_data<int32_t>();
    auto* positions = out[places[2]].allocate(DType::kInt32, {length}).mutable_data<int32_t>();
    const int64_t size = values.size() / length;
    const int64_t bytes = size * static_cast<int64_t>(size_of(values.dtype()));
    int64_t used = 0;
    int32_t segment = 0;
    for (const RowSpan& piece : pieces) {
      const Tensor& sequence = piece.element->outcome().values[i];
      const int64_t count = piece.rows_of(sequence);
      if (count > length - used || !is_sequence_for(sequence.shape(), values.shape())) {
        fail(Code::kDataLoss, "a sequence has changed since the state was saved");
      }
      copy_values(values.dtype(), values.mutable_data() + (used * bytes),
                  sequence.data() + (piece.first * bytes), count * size);
      std::fill_n(segment_ids + used, count, ++segment);
      std::iota(positions + used, positions + used + count, 0);
      used += count;
    }
    fill_padding(padding, values, used * size, (length - used) * size);
    std::fill(segment_ids + used, segment_ids + length, 0);
    std::fill(positions + used, positions + length, 0);
  }

  const Packing& packing_;
};

class PackCursor final : public Cursor {
 public:
  PackCursor(Node& node, const Context& context, const Packing& packing)
      : form_(node.state<PackForm>(packing)),
        packing_(packing),
        input_(node, context),
        open_(packing.lengths, packing.open_rows, form_, closed_),
        sizes_(packing.lengths.size()) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    Flow flow = Flow::kMore;
    if (closed_.empty() && rest_.count == 0) {
      // Nothing tells how many sequences a row takes, so user code above runs ahead by so many.
      flow = input_.fetch(packing_.open_rows);
    }
    while (closed_.size() < limit && (rest_.count > 0 || input_.has_next())) {
      if (rest_.count > 0) {
        add_from_rest();
      } else {
        add_next();
      }
    }
    while (closed_.size() < limit && flow == Flow::kEnd && !open_.empty()) open_.close_oldest();
    closed_.pop_into(out, limit);
    return flow == Flow::kEnd && !open_.empty() ? Flow::kMore : flow;
  }

  void add_next() {
    const Recipe next = input_.pop_held();
    Held& held = Held::of(next);
    if (held.outcome().error) {
      closed_.tail().push_back(hold(held.outcome()));
      return;
    }
    try {
      measure(held.outcome().values);
    } catch (const Error&) {
      closed_.tail().push_back(hold({{}, capture_error(form_.node().label(), held.describe())}));
      return;
    }
    if (must_split()) {
      rest_ = {share(held), 0, sizes_[0]};
    } else if (std::ranges::max(sizes_) > 0) {
      open_.add({share(held)}, sizes_);
    }
  }

  void add_from_rest() {
    const int64_t room =
        packing_.split == Packing::Split::kAlways ? open_.first_room() : packing_.lengths[0];
    std::ranges::fill(sizes_, std::min(rest_.count, room));
    open_.add(rest_.take(sizes_[0]), sizes_);
  }

  bool must_split() const {
    return packing_.split == Packing::Split::kAlways ||
           !std::ranges::equal(sizes_, packing_.lengths, std::less_equal());
  }

  // Sets `sizes_`, and throws unless the element can be packed.
  void measure(const Element& element) {
    for (size_t i = 0; i < element.size(); ++i) {
      const Shape& shape = element[i].shape();
      if (!is_sequence_for(shape, form_.packed_shape(i))) {
        invalid("component {} has shape {}, which cannot be packed into {}", i, shape,
                form_.packed_shape(i));
      }
      sizes_[i] = shape[0];
      if (sizes_[i] > packing_.lengths[i] && packing_.split == Packing::Split::kNever) {
        invalid(
            "component {} is {} long, and a row has room for {}: pass split=\"long\" to cut such "
            "sequences, or shorten or filter them first",
            i, sizes_[i], packing_.lengths[i]);
      }
    }
    if (must_split() && std::ranges::count(sizes_, sizes_[0]) != std::ssize(sizes_)) {
      invalid("components can be split only if they are equally long, got {}", join(sizes_));
    }
  }

  void save_state(RecipeWriter& out) const override {
    closed_.save(out);
    open_.save(out);
    out.flag(rest_.count > 0);
    if (rest_.count > 0) rest_.write(out);
    input_.save(out);
  }
  void restore_state(RecipeReader& in) override {
    closed_.restore(in, form_.node());
    open_.restore(in);
    if (in.flag()) rest_ = RowSpan::read(in, form_.node().input());
    if (rest_.count == RowSpan::kWhole) damaged("the rest of a sequence has no size");
    input_.restore(in);
  }

  const PackForm& form_;
  const Packing& packing_;
  ComputedInput input_;
  RecipeQueue closed_;
  OpenRows open_;
  RowSpan rest_{.element = {}, .count = 0};  // Of a sequence that is being split.
  std::vector<int64_t> sizes_;
};

class PackStage final : public Stage {
 public:
  PackStage(StagePtr source, Packing packing)
      : Stage("pack", Role::kBarrier, {std::move(source)}), packing_(std::move(packing)) {
    complete_arguments();
    spec_.resize(packing_.places.size());
    for (size_t i = 0; i < packing_.lengths.size(); ++i) {
      in_context(text("component {}", i), [&] { add_component(i); });
    }
    if (cardinality_ > 0) cardinality_ = kUnknownCardinality;
    make_groups(traits_, 1);
  }

  std::string arguments() const override {
    const std::string lengths = join(packing_.lengths);
    if (packing_.split == Packing::Split::kAlways) return lengths + ", split=always";
    return text("{}{}, open_rows={}", lengths,
                packing_.split == Packing::Split::kLong ? ", split=long" : "", packing_.open_rows);
  }
  uint64_t content_hash() const override {
    Writer out;
    write_outputs(out);
    return hash_bytes(out.take());
  }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<PackCursor>(node, context, packing_);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return node.state<PackForm>(packing_).make(read_pieces(in, node.input()));
  }

  void write(PlanWriter& out) const override {
    out.count(packing_.lengths.size());
    for (const int64_t length : packing_.lengths) out.count(length);
    out.count(static_cast<uint64_t>(packing_.split));
    out.count(packing_.open_rows);
    write_outputs(out);
  }

 private:
  void complete_arguments() {
    const size_t width = spec_.size();
    if (width == 0) invalid("it needs at least one component");
    if (packing_.padding_values.empty()) packing_.padding_values.resize(width);
    if (packing_.lengths.size() != width || packing_.padding_values.size() != width) {
      invalid("it needs a length and a padding value for each of {} components", width);
    }
    std::vector<int64_t> in_order(width * kPackedPerComponent);
    std::iota(in_order.begin(), in_order.end(), 0);
    if (packing_.places.empty()) packing_.places = in_order;
    std::vector<int64_t> sorted = packing_.places;
    std::ranges::sort(sorted);
    if (sorted != in_order) invalid("each output needs a place of its own");
    if (at_least(1, packing_.open_rows, "open_rows") > kMostOpenRows) {
      invalid("open_rows must be {} or fewer, got {}", kMostOpenRows, packing_.open_rows);
    }
    if (packing_.split != Packing::Split::kNever &&
        std::ranges::min(packing_.lengths) != std::ranges::max(packing_.lengths)) {
      invalid("sequences can be split only if all rows have one length, got {}",
              join(packing_.lengths));
    }
  }

  void add_component(size_t i) {
    const TensorSpec& sequence = input().spec()[i];
    const int64_t length = at_least(1, packing_.lengths[i], "length");
    if (length > INT32_MAX) invalid("length must fit int32, as positions do, got {}", length);
    if (sequence.shape.rank() == 0) invalid("a scalar is no sequence: drop or repeat it first");
    Shape shape = sequence.shape.has_rank() ? sequence.shape : Shape{0};
    shape[0] = length;
    if (!shape.is_static()) {
      invalid("only the first dimension may be unknown, got shape {}", sequence.shape);
    }
    packing_.padding_values[i] = padding_value(sequence.dtype, packing_.padding_values[i]);
    const auto places = std::span(packing_.places).subspan(i * kPackedPerComponent);
    spec_[places[0]] = {sequence.dtype, shape};
    spec_[places[1]] = spec_[places[2]] = {DType::kInt32, {length}};
  }

  void write_outputs(Writer& out) const {
    for (const Tensor& value : packing_.padding_values) out.tensor(value);
    for (const int64_t place : packing_.places) out.count(place);
  }

  Packing packing_;
};

const bool kPackStageRegistered = register_stage("pack", [](PlanReader& in) {
  Packing packing;
  packing.lengths.resize(in.length());
  for (int64_t& length : packing.lengths) length = in.index();
  packing.split = static_cast<Packing::Split>(in.index(static_cast<int>(Packing::Split::kCount)));
  packing.open_rows = in.index();
  packing.padding_values.resize(packing.lengths.size());
  for (Tensor& value : packing.padding_values) value = in.tensor();
  packing.places.resize(packing.lengths.size() * kPackedPerComponent);
  for (int64_t& place : packing.places) place = in.index();
  return pack(in.input(), std::move(packing));
});

}  // namespace

StagePtr pack(StagePtr input, Packing packing) {
  return make_stage<PackStage>("pack", std::move(input), std::move(packing));
}

}  // namespace feedline::stages
