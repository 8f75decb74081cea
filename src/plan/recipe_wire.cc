#include "plan/recipe_wire.h"

#include "plan/held.h"
#include "plan/node.h"
#include "plan/workspace.h"

namespace feedline {

void Encoded::write(Writer& out) const {
  out.string(bytes);
  out.count(tensors.size());
  for (const Tensor& tensor : tensors) out.tensor(tensor);
}

Encoded Encoded::read(Reader& in) {
  Encoded encoded{std::string(in.string()), {}};
  for (size_t left = in.length(); left > 0; --left) encoded.tensors.push_back(in.tensor());
  return encoded;
}

void RecipeWriter::recipe_as(const Form& form, const Recipe& recipe) {
  const size_t width = workspace_ ? form.width_if_local() : 0;
  if (width == 0) {
    form.write(recipe, *this);
    return;
  }
  std::vector<Slot> slots(width);
  const Recipe own{&form, recipe.position, recipe.draw, recipe.payload};
  this->recipe(hold(workspace_->try_compute(own, slots, "")));
}

void RecipeWriter::recipes(std::span<const Recipe> recipes) {
  count(recipes.size());
  for (const Recipe& each : recipes) recipe(each);
}

void RecipeWriter::values(const Element& values) {
  count(values.size());
  tensors_.insert(tensors_.end(), values.begin(), values.end());
}

void RecipeWriter::stage(const Node& node) {
  count(node.number() + 1);
  if (workspace_ && node.has_local_code()) keep_at_home();
}

bool RecipeWriter::begin_shared(const Payload& payload) {
  // Numbering every payload would be simpler, but most have one owner and need no number.
  if (payload.is_unique()) {
    count(0);
    return true;
  }
  const auto [entry, is_new] = shared_.try_emplace(&payload, shared_.size() + 1);
  count(entry->second);
  return is_new;
}

RecipeReader::RecipeReader(const Encoded& encoded, NodeTree& nodes)
    : Reader(encoded.bytes), nodes_(nodes), tensors_(encoded.tensors) {}

Recipe RecipeReader::recipe() {
  if (++depth_ > 2 * Stage::kMaxDepth) damaged("recipes nest too deep");
  const int64_t tag = index(std::ssize(nodes_.numbered()) + 1);
  Node* node = tag == 0 ? nullptr : nodes_.numbered()[tag - 1];
  Recipe recipe = node ? node->stage().read_recipe(*node, *this) : held_recipe(Held::read(*this));
  --depth_;
  return recipe;
}

Recipes RecipeReader::recipes() {
  Recipes list(length());
  for (Recipe& each : list) each = recipe();
  return list;
}

Element RecipeReader::values() {
  const auto taken = tensors_.first(index(std::ssize(tensors_) + 1));
  tensors_ = tensors_.subspan(taken.size());
  return {taken.begin(), taken.end()};
}

std::shared_ptr<const void> RecipeReader::restore_token() const {
  return nodes_.root().runtime().restore_token();
}

}  // namespace feedline
