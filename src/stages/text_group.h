#pragma once

#include "stages/node_form.h"
#include "stages/sequences.h"

// How tokenize calls its encoder for many elements at once, and gives each its own result.
namespace feedline::stages {

// A recipe's Parts are forced elements of the stage's input. Its values are of spec_for(), and
// only a TextGroupReader makes sense of them.
class TextGroupForm final : public PartsForm {
 public:
  TextGroupForm(Node& node, const Tokenizing& tokenizing)
      : PartsForm(node), tokenizing_(tokenizing), spec_(spec_for(tokenizing)) {}

  const ElementSpec& spec() const { return spec_; }

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override;
  void write(const Recipe& recipe, RecipeWriter& out) const override;

 private:
  static ElementSpec spec_for(const Tokenizing& tokenizing);

  const Tokenizing& tokenizing_;
  ElementSpec spec_;
};

// Takes the values of a group apart. Both arguments must outlive it.
class TextGroupReader {
 public:
  TextGroupReader(const Tokenizing& tokenizing, const Element& group)
      : tokenizing_(tokenizing), group_(group) {}

  // The stage's output for the group's next element, given that element. It shares no memory with
  // the group. Throws what the element or the encoder failed with.
  Element next(const Outcome& input);

 private:
  const Tokenizing& tokenizing_;
  const Element& group_;
  int64_t index_ = 0;
  int64_t offset_ = 0;
};

}  // namespace feedline::stages
