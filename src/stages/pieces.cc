#include "stages/pieces.h"

#include "base/fail.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"

namespace feedline::stages {
namespace {

class PieceList final : public Payload {
 public:
  explicit PieceList(RowSpans list) : pieces(std::move(list)) {}

  static const RowSpans& of(const Recipe& recipe) {
    return static_cast<const PieceList&>(*recipe.payload).pieces;
  }

  Ref<Payload> without_values() override {
    RowSpans bare;
    bare.reserve(pieces.size());
    for (const RowSpan& piece : pieces) {
      const Ref<Payload> element = piece.element->without_values();
      if (!element) return {};
      bare.push_back({share(static_cast<Held&>(*element)), piece.first, piece.count});
    }
    return make_ref<PieceList>(std::move(bare));
  }

  const RowSpans pieces;
};

}  // namespace

int64_t count_rows(const ElementSpec& spec) {
  if (spec.empty()) invalid("it needs at least one component");
  int64_t rows = Shape::kUnknown;
  for (size_t i = 0; i < spec.size(); ++i) {
    const Shape& shape = spec[i].shape;
    if (shape.rank() == 0) invalid("component {} is a scalar, which has no rows", i);
    if (!shape.has_rank() || shape[0] == Shape::kUnknown) continue;
    if (rows != Shape::kUnknown && rows != shape[0]) {
      invalid("every component must have as many rows, got {}", describe(spec));
    }
    rows = shape[0];
  }
  return rows;
}

int64_t RowSpan::rows_of(const Tensor& component) const {
  const Shape& shape = component.shape();
  if (shape.rank() == 0 || count > shape[0] - first) {
    fail(Code::kDataLoss, "an element has lost rows since the state was saved");
  }
  return count == kWhole ? shape[0] : count;
}

RowSpan RowSpan::take(int64_t rows) {
  count -= rows;
  return {count == 0 ? std::move(element) : element, std::exchange(first, first + rows), rows};
}

void RowSpan::write(RecipeWriter& out) const {
  out.count(count + 1);
  if (count != kWhole) out.count(first);
  element->write(out);
}

RowSpan RowSpan::read(RecipeReader& in, const Node& giver) {
  const int64_t count = in.index(INT64_MAX / 2) - 1;
  const int64_t first = count == kWhole ? 0 : in.index(INT64_MAX / 2);
  return {in.held(giver), first, count};
}

void write_pieces(const RowSpans& pieces, RecipeWriter& out) {
  out.count(pieces.size());
  for (const RowSpan& piece : pieces) piece.write(out);
}

RowSpans read_pieces(RecipeReader& in, const Node& giver) {
  RowSpans pieces;
  for (size_t left = in.length(); left > 0; --left) pieces.push_back(RowSpan::read(in, giver));
  return pieces;
}

Recipe PiecesForm::make(RowSpans pieces) const {
  return {.form = this, .payload = make_ref<PieceList>(std::move(pieces))};
}

void PiecesForm::write(const Recipe& recipe, RecipeWriter& out) const {
  out.stage(node());
  write_pieces(PieceList::of(recipe), out);
}

std::string PiecesForm::origin(const Recipe& recipe) const {
  const RowSpans& pieces = PieceList::of(recipe);
  const std::string place = pieces.empty() ? "" : pieces[0].element->describe();
  return place.empty() ? place : text("the element of {} that starts in {}", node().label(), place);
}

void PiecesForm::compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const {
  const RowSpans& pieces = PieceList::of(recipe);
  for (const RowSpan& piece : pieces) {
    piece.element->values(workspace, node().stage().input().spec().size());
  }
  try {
    const TimedWork timed(workspace, node());
    join_pieces(pieces, out);
  } catch (...) {
    std::rethrow_exception(capture_error(node().label(), origin(recipe)));
  }
  size_t bytes = 0;
  for (const Slot& slot : out) bytes += slot.value().memory_size();
  node().counters().computed.add(1);
  node().counters().bytes.add(static_cast<int64_t>(bytes));
}

}  // namespace feedline::stages
