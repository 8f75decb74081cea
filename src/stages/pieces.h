#pragma once

#include <vector>

#include "plan/held.h"
#include "stages/node_form.h"

// What rebatch and pack share: an element that is joined from the rows of others.
namespace feedline::stages {

// The one leading dimension of all components, where it is known. Throws if there is none.
int64_t count_rows(const ElementSpec& spec);

// Consecutive rows of every component of an element.
struct RowSpan {
  // As a count: all, however many each component has.
  static constexpr int64_t kWhole = -1;

  Ref<Held> element;
  int64_t first = 0;
  int64_t count = kWhole;

  // How many rows it has of `component`. Throws if they are not there.
  int64_t rows_of(const Tensor& component) const;

  // Removes the first `rows`, and returns them. It must not be kWhole.
  RowSpan take(int64_t rows);

  void write(RecipeWriter& out) const;
  static RowSpan read(RecipeReader& in, const Node& giver);
};

using RowSpans = std::vector<RowSpan>;

void write_pieces(const RowSpans& pieces, RecipeWriter& out);
// They are of elements of `giver`.
RowSpans read_pieces(RecipeReader& in, const Node& giver);

// The base of a form whose recipes are lists of pieces.
class PiecesForm : public NodeForm {
 public:
  using NodeForm::NodeForm;

  Recipe make(RowSpans pieces) const;

  // Read it back with make() and read_pieces().
  void write(const Recipe& recipe, RecipeWriter& out) const final;
  std::string origin(const Recipe& recipe) const final;
  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const final;

 private:
  // The element of each piece is ready, and no error.
  virtual void join_pieces(const RowSpans& pieces, std::span<Slot> out) const = 0;
};

}  // namespace feedline::stages
