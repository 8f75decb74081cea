#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/wire.h"
#include "plan/recipe.h"

// Recipes and cursor states as bytes. They name stages by number, so they mean the same in any run
// of the same plan.
namespace feedline {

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

class RecipeReader : public Reader {
 public:
  // Both arguments must outlive the reader.
  RecipeReader(const Encoded& encoded, NodeTree& nodes);

  Recipe recipe();
  Recipes recipes();
  Element values();

  // Reads what begin_shared() wrote, with `read()` for a payload that is new.
  template <class T, class Read>
  Ref<T> shared(const Read& read) {
    const int64_t number = index(std::ssize(shared_) + 2);
    if (number == 0) return read();
    if (number > std::ssize(shared_)) {
      shared_.emplace_back();
      Ref<T> payload = read();
      shared_[number - 1] = payload;
    }
    auto* payload = dynamic_cast<T*>(shared_[number - 1].get());
    if (!payload) damaged("a reference has the wrong kind");
    return share(*payload);
  }

  std::shared_ptr<const void> restore_token() const;

 private:
  NodeTree& nodes_;
  std::span<const Tensor> tensors_;
  std::vector<Ref<Payload>> shared_;
  int depth_ = 0;
};

}  // namespace feedline
