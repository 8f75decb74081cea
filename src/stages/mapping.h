#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/fork.h"
#include "expr/program.h"
#include "plan/node.h"

// How a function comes to be owed to recipes. map, scan and the probes share it.
namespace feedline::stages {

// A stage's function, and the programs compiled from it. Thread-safe.
class Mapping {
 public:
  // `max_calls`, if positive, limits how many calls of it one run makes at a time.
  Mapping(GraphPtr function, int64_t max_calls, bool is_probe = false);

  const GraphPtr& function() const { return function_; }
  bool draws() const { return draws_; }
  bool calls_user_code() const { return calls_user_code_; }
  int64_t max_calls() const { return max_calls_; }
  // A probe's recipes open with a count of 0, which its stage reads before Mapper::read().
  bool is_probe() const { return is_probe_; }
  uint64_t hash() const;

  // The program for `chain`, a list of functions that ends with this one. Compiled once.
  ProgramPtr program(const std::vector<GraphPtr>& chain, Rewriting rewriting) const;

 private:
  struct Compiled {
    std::vector<GraphPtr> chain;
    Rewriting rewriting;
    ProgramPtr program;
  };

  GraphPtr function_;
  bool draws_;
  bool calls_user_code_;
  int64_t max_calls_;
  bool is_probe_;
  mutable std::atomic<uint64_t> hash_{0};
  mutable ForkSafeMutex mutex_;
  mutable std::vector<Compiled> compiled_;
};

class MapForm;

// Adds a node's function to recipes. Where a recipe is owed other native maps, it fuses with them,
// whatever order stages lie between.
class Mapper final : public NodeState {
 public:
  Mapper(Node& node, const Mapping& mapping);
  ~Mapper() override;

  // `first` is the position of recipes[0] in the stage's input.
  void apply(std::span<Recipe> recipes, const Context& context, int64_t first);
  void apply(std::span<Recipe> recipes, const Context& context, std::span<const int64_t> positions);

  // The first apply(), as ReadAhead::Plan::probe.
  std::function<void(std::span<Recipe>, int64_t)> probe(const Context& context);

  Recipe read(RecipeReader& in);

  Node& node() const { return node_; }
  const Mapping& mapping() const { return mapping_; }

  // Holds one of the mapping's max_calls() places while it lives. Thread-safe.
  class Turn {
   public:
    Turn(Mapper& mapper, Workspace& workspace);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Mapper& mapper_;
  };

 private:
  // What becomes of recipes of one form.
  struct Route {
    const Form* from = nullptr;
    const MapForm* owed = nullptr;  // `from`, if that is a map.
    std::unique_ptr<MapForm> to;    // Null if they must be wrapped first.
  };

  void apply(Recipe& recipe, uint64_t draw);
  void apply_without_draws(std::span<Recipe> recipes);
  const Route& route_for(const Form& form);

  Node& node_;
  const Mapping& mapping_;
  std::unordered_map<const Form*, Route> routes_;
  const Route* last_route_ = nullptr;

  std::mutex turns_mutex_;
  std::condition_variable turn_ended_;
  int64_t turns_ = 0;
};

// Throws unless the function was traced for elements of this spec.
void require_takes(const Graph& function, const ElementSpec& spec);

// "cast+divide, reshape": what runs for these functions, for explain().
std::string list_ops(std::span<const GraphPtr> functions, Rewriting rewriting);

}  // namespace feedline::stages
