#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/ref.h"
#include "base/slot.h"
#include "feedline/tensor.h"

namespace feedline {

class Form;
class Node;
class RecipeWriter;
class Workspace;

// Whatever a recipe needs beyond two numbers. Its form knows its type.
class Payload : public RefCounted {
 public:
  // An equivalent that keeps no value of any weight alive, or null if the values cannot be had
  // again. Cursors only.
  virtual Ref<Payload> without_values() { return share(*this); }

  // Whether it holds an error that has happened, and that computing it again would not give.
  virtual bool has_failed() const { return false; }
};

// An element that is not computed yet. Valid for as long as the run that made it.
struct Recipe {
  const Form* form = nullptr;
  int64_t position = 0;  // In its source.
  uint64_t draw = 0;     // The random position of the maps that it is owed.
  Ref<Payload> payload{};

  // Such a recipe may stand for data that was lost, so no stage drops it for its position.
  bool has_failed() const { return payload && payload->has_failed(); }
};

using Recipes = std::vector<Recipe, detail::SmallAllocator<Recipe>>;

// The recipe with Payload::without_values(), or one with no form if there is none.
Recipe without_values(const Recipe& recipe);

// What computing a recipe gave.
struct Outcome {
  Element values;
  std::exception_ptr error{};  // An Error that has its stage.
};

// Computes the recipes of one form on one thread. It reads only position, draw and payload.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // Gives each slot one component.
  virtual void compute(const Recipe& recipe, std::span<Slot> out) = 0;

  // A quicker way to fill the rows of `batch` from `first` on. Returns false if it has none.
  virtual bool compute_rows(std::span<const Recipe> /*recipes*/, std::span<Tensor> /*batch*/,
                            int64_t /*first*/) {
    return false;
  }

  // A hint that `recipe` is computed soon.
  virtual void prefetch(const Recipe& /*recipe*/) {}

  // Publishes counters. Called after each job.
  virtual void flush() {}
};

// What many recipes have in common: how to compute and to store them. Immutable and thread-safe.
class Form {
 public:
  // A form of the run that `node` belongs to. It lives in the node's state.
  explicit Form(Node& node);
  virtual ~Form() = default;

  // Small, and unique within a run.
  size_t index() const { return index_; }
  // Null for a form that all runs share.
  const Node* maker() const { return maker_; }

  virtual std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const = 0;

  // Starts with RecipeWriter::stage(). That stage's read_recipe() reads the rest.
  virtual void write(const Recipe& recipe, RecipeWriter& out) const = 0;

  // Where the element comes from, for errors: "element 5 of range#0". May be empty.
  virtual std::string origin(const Recipe& recipe) const = 0;

  // For a form whose recipes are batches, with their rows as Parts.
  struct Batching {
    size_t row_width;
    // Whether a recipe with only some of the rows gives just those rows of the batch.
    bool keeps_rows_apart;
  };
  virtual std::optional<Batching> batching() const { return std::nullopt; }
  // Not zero if only this process can compute its recipes, so that another must be sent their
  // values: how many components they give.
  virtual size_t width_if_local() const { return 0; }
  // Whether its recipes are made from just one other, which is their only part.
  virtual bool wraps() const { return false; }
  // For a form whose recipes are tuples of their Parts: how many components each part gives.
  virtual std::span<const size_t> part_widths() const { return {}; }

 protected:
  // For the few forms that all runs share.
  enum class Shared : uint8_t { kHeld, kWrapped, kCount };
  explicit Form(Shared index) : index_(static_cast<size_t>(index)) {}

 private:
  size_t index_;
  const Node* maker_ = nullptr;
};

// The payload of a recipe that is made of others.
class Parts final : public Payload {
 public:
  explicit Parts(Recipes parts) : recipes(std::move(parts)) {}

  static const Recipes& of(const Recipe& recipe) {
    return static_cast<const Parts&>(*recipe.payload).recipes;
  }

  Ref<Payload> without_values() override;
  bool has_failed() const override;

  const Recipes recipes;
};

// The same element, as a recipe whose position and draw are free for other uses.
Recipe wrap(Recipe inner);

}  // namespace feedline
