#pragma once

#include "plan/node.h"
#include "plan/recipe.h"

namespace feedline::stages {

// The base of a form that is its node's whole state. By default its recipes are just a position.
class NodeForm : public Form, public NodeState {
 public:
  explicit NodeForm(Node& node) : Form(node), node_(node) {}

  Node& node() const { return node_; }

  // A form overrides this if it needs no scratch memory, and else evaluator().
  virtual void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const;
  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;

  void write(const Recipe& recipe, RecipeWriter& out) const override;
  std::string origin(const Recipe& recipe) const override;
  size_t width_if_local() const override;

 private:
  Node& node_;
};

// Appends a recipe of `form` for each position.
void append_positions(const Form* form, std::span<const int64_t> positions, Recipes& out);

// For reading a recipe that stacks `rows` rows. Throws if the node's spec has another number.
void require_stored_rows(const Node& node, int64_t rows);

// The base of a form whose recipes are just Parts.
class PartsForm : public NodeForm {
 public:
  using NodeForm::NodeForm;

  Recipe make(Recipes parts) const {
    return {.form = this, .payload = make_ref<Parts>(std::move(parts))};
  }

  // Read it back with make() and RecipeReader::recipes().
  void write(const Recipe& recipe, RecipeWriter& out) const override;
};

}  // namespace feedline::stages
