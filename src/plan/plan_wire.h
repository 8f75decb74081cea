#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire.h"
#include "expr/graph_wire.h"
#include "plan/stage.h"

// Plans as bytes, and what tells one plan from another.
namespace feedline {

class PlanWriter : public Writer {
 public:
  void function(const Graph& graph) { write_graph(*this, user_code, graph); }
  void scope(const ScopePtr& scope);
  void optional(std::optional<int64_t> value);

  UserCodeTable user_code;
  std::vector<ScopePtr> scopes;
};

class PlanReader : public Reader {
 public:
  PlanReader(std::string_view bytes, const UserCodeTable& table)
      : Reader(bytes), user_code(table) {}

  GraphPtr function() { return read_graph(*this, user_code); }
  ScopePtr scope();
  std::optional<int64_t> optional();

  // The inputs of the stage that is being read. input() throws if there are too few.
  std::vector<StagePtr> inputs;
  const StagePtr& input(size_t i = 0) const;

  const UserCodeTable& user_code;
  std::vector<ScopePtr> scopes;
};

// Says how to read what a kind of stage wrote. Call it to initialise a constant at namespace scope,
// in the stage's file.
bool register_stage(std::string_view kind, StagePtr (*load)(PlanReader&));

// Every kind of stage there is.
std::vector<std::string_view> stage_kinds();

struct SerializedPlan {
  std::string bytes;
  UserCodeTable user_code;
};

// The copy has the same seeds and epoch counters, and shares no state: its caches are empty.
SerializedPlan serialize_plan(const StagePtr& root);
StagePtr deserialize_plan(const SerializedPlan& plan);

// The same stage, with the same seeds, over other inputs. It must not be inside a function.
StagePtr with_inputs(const Stage& stage, std::vector<StagePtr> inputs);

// What a state records of one stage, to recognise its pipeline.
struct StageSignature {
  std::string call;  // "shuffle(100, seed=1)".
  std::string spec;
  uint64_t content = 0;

  friend bool operator==(const StageSignature&, const StageSignature&) = default;
};

// For each stage that has a number, in that order.
std::vector<StageSignature> signature_of(const Stage& root);

// A hash of the signature.
uint64_t fingerprint(const Stage& root);

}  // namespace feedline
