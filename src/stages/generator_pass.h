#pragma once

#include <map>
#include <memory>
#include <optional>

#include "expr/user_code.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"

namespace feedline::stages {

// One run of a generator, and the payload of its elements' origins. After a restore, one replay
// serves both the cursor that goes on with it and the earlier elements that buffers still hold.
class GeneratorPass final : public Payload {
 public:
  GeneratorPass(Node& node, const Generator& generator, Recipe arguments, uint64_t key, int strand)
      : node_(node),
        generator_(generator),
        arguments_(std::move(arguments)),
        key_(key),
        strand_(strand) {}

  int strand() const { return strand_; }

  // These are for the strand's thread. They give nothing at the end. next_row() puts the values in
  // a row of `columns`, and not in the outcome.
  std::optional<Outcome> next(Workspace& workspace);
  std::optional<Outcome> next_row(Workspace& workspace, std::span<Tensor> columns, int64_t row);
  void close();

  // A replay that ends too soon must not pass for the end of the data, so next() gives an error.
  void fall_short(int64_t given, int64_t given_before);

  void write(RecipeWriter& out);

  // Filled in while a state is read, and used by the replay.
  std::map<int64_t, std::optional<Outcome>> wanted;
  std::optional<int64_t> continues_at;

 private:
  template <class Take>
  std::optional<Outcome> step(Workspace& workspace, const Take& take);
  void start(Workspace& workspace);

  Node& node_;
  const Generator& generator_;
  Recipe arguments_;  // No form if there are none.
  uint64_t key_;
  int strand_;
  std::unique_ptr<Generator::Pass> live_;
  int64_t produced_ = 0;
  bool ended_ = false;
  std::exception_ptr shortfall_;
};

}  // namespace feedline::stages
