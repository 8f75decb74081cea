#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/wire.h"
#include "plan/recipe.h"

// Recipes and cursor states as bytes. They name stages by number, so they mean the same in any run
// of the same plan.
namespace feedline {

class Held;
class NodeTree;

// The tensors stay shared until someone asks for plain bytes, which keeps snapshots cheap.
struct Encoded {
  std::string bytes;
  std::vector<Tensor> tensors;

  void write(Writer& out) const;
  static Encoded read(Reader& in);
};

class RecipeWriter : public Writer {
 public:
  // A state stores origins wherever there are any. Work for another process carries the values that
  // are already there.
  enum class Purpose : uint8_t { kState, kWork };
  // With a `workspace`, it computes whatever only this process can, and writes the values.
  explicit RecipeWriter(Purpose purpose, Workspace* workspace = nullptr)
      : purpose_(purpose), workspace_(workspace) {}

  bool sends_values() const { return purpose_ == Purpose::kWork; }

  // Of what it has written: whether any function is owed, and whether another process would give
  // the same outcomes. Forms say so with the two methods after.
  bool owes_work() const { return owes_work_; }
  bool can_travel() const { return can_travel_; }
  void note_work() { owes_work_ = true; }
  void keep_at_home() { can_travel_ = false; }

  void recipe(const Recipe& recipe) { recipe_as(*recipe.form, recipe); }
  void recipe_as(const Form& form, const Recipe& recipe);
  void recipes(std::span<const Recipe> recipes);
  void values(const Element& values);

  // How a form begins a recipe: with the stage that reads it back, or with none for a Held one.
  void stage(const Node& node);
  void no_stage() { count(0); }

  // Refers to a payload that several recipes may share. If this returns true, write it next.
  bool begin_shared(const Payload& payload);

  Encoded finish() { return {take(), std::move(tensors_)}; }

 private:
  Purpose purpose_;
  Workspace* workspace_;
  bool owes_work_ = false;
  bool can_travel_ = true;
  std::vector<Tensor> tensors_;
  std::unordered_map<const Payload*, uint64_t> shared_;
};

// Evaluators check nothing, so the reader does: each element that it gives is one that the node
// `giver` could have passed on, and so computes to an instance of that node's spec or to an error.
class RecipeReader : public Reader {
 public:
  // Both arguments must outlive the reader.
  RecipeReader(const Encoded& encoded, NodeTree& nodes);

  Recipe recipe(const Node& giver);
  Recipes recipes(const Node& giver);
  // Reads what Held::write() wrote.
  Ref<Held> held(const Node& giver);

  // Of a chunk, or a barrier's pending work. They may be any stage's, so only their parts are
  // checked.
  Recipes work();
  // The caller checks these.
  Element values();

  // Reads what begin_shared() wrote, with `read()` for a payload that is new. `owner` is the only
  // node that may use it, or null if it means the same to all.
  template <class T, class Read>
  Ref<T> shared(const Node* owner, const Read& read) {
    const int64_t number = index(std::ssize(shared_) + 2);
    if (number == 0) return read();
    if (number > std::ssize(shared_)) {
      shared_.emplace_back();
      const int deepest_before = std::exchange(deepest_, depth_);
      Ref<T> payload = read();
      shared_[number - 1] = {payload, owner, deepest_ - depth_};
      deepest_ = std::max(deepest_, deepest_before);
    }
    const SharedPayload& known = shared_[number - 1];
    auto* payload = dynamic_cast<T*>(known.payload.get());
    if (!payload || known.owner != owner) damaged("a reference has the wrong kind");
    note_depth(depth_ + known.height);
    return share(*payload);
  }

  std::shared_ptr<const void> restore_token() const;

 private:
  friend class Held;

  struct SharedPayload {
    Ref<Payload> payload{};
    const Node* owner = nullptr;
    int height = 0;  // How deep recipes nest in it, which counts again at each reference.
  };

  Recipe unchecked_recipe(bool may_be_work = false);
  void note_depth(int depth);

  NodeTree& nodes_;
  std::span<const Tensor> tensors_;
  std::vector<SharedPayload> shared_;
  int depth_ = 0;
  int deepest_ = 0;  // Within the shared payload that is being read.
};

}  // namespace feedline
