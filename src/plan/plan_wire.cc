#include "plan/plan_wire.h"

#include <algorithm>
#include <map>

#include "base/tensors.h"
#include "plan/node.h"

namespace feedline {
namespace {

constexpr Format kPlanFormat{"FLPL", "plan", 1};

// Filled before main(), and never destroyed: threads may outlive static objects.
auto& loaders() {
  static auto& table = *new std::map<std::string_view, StagePtr (*)(PlanReader&)>;
  return table;
}

// Writes a stage after its inputs, once however often it is used. Returns its index.
size_t write_stage(const Stage& stage, std::map<const Stage*, size_t>& written, PlanWriter& out) {
  if (const auto known = written.find(&stage); known != written.end()) return known->second;
  std::vector<size_t> inputs;
  for (const StagePtr& input : stage.inputs()) inputs.push_back(write_stage(*input, written, out));
  out.flag(true);
  out.string(stage.kind());
  out.count(inputs.size());
  for (const size_t input : inputs) out.count(input);
  stage.write(out);
  if (const Randomness* randomness = stage.randomness()) {
    out.word(randomness->seeds().automatic);
    out.word(randomness->seeds().named);
    out.count(randomness->next_epoch());
  }
  return written.emplace(&stage, written.size()).first->second;
}

StagePtr read_stage(PlanReader& in, const std::vector<StagePtr>& earlier) {
  const std::string_view kind = in.string();
  const auto loader = loaders().find(kind);
  if (loader == loaders().end()) fail(Code::kUnimplemented, "there is no stage named '{}'", kind);
  in.inputs.resize(in.length());
  for (StagePtr& input : in.inputs) input = earlier[in.index(std::ssize(earlier))];
  StagePtr stage = in_context(text("stage {}", kind), [&] { return loader->second(in); });
  if (Randomness* randomness = stage->randomness()) {
    const DrawKeys seeds{in.word(), in.word()};
    randomness->restore(seeds, in.index());
  }
  return stage;
}

// Tells which enclosing function each argument comes from. `open` lists the scopes that earlier
// stages have used and none has closed. Where there is only one, the result is 0.
uint64_t hash_scopes(const Stage& stage, std::vector<const Scope*>& open) {
  uint64_t hash = 0;
  const auto add = [&](const Scope* scope, size_t place) {
    const size_t number = std::ranges::find(open, scope) - open.begin();
    if (number == open.size()) open.push_back(scope);
    if (number > 0) hash = mix(mix(hash, place), number);
  };
  if (const Scope* closed = stage.closed_scope()) {
    add(closed, 0);
    std::erase(open, closed);
  }
  for (size_t place = 0; const Scope* scope : stage.used_scopes()) add(scope, ++place);
  return hash;
}

}  // namespace

void PlanWriter::scope(const ScopePtr& scope) {
  const auto known = std::ranges::find(scopes, scope);
  count(known - scopes.begin());
  if (known == scopes.end()) scopes.push_back(scope);
}

void PlanWriter::optional(std::optional<int64_t> value) {
  flag(value.has_value());
  if (value) integer(*value);
}

ScopePtr PlanReader::scope() {
  const int64_t number = index(std::ssize(scopes) + 1);
  if (number == std::ssize(scopes)) scopes.push_back(std::make_shared<Scope>());
  return scopes[number];
}

std::optional<int64_t> PlanReader::optional() {
  return flag() ? std::optional(integer()) : std::nullopt;
}

const StagePtr& PlanReader::input(size_t i) const {
  if (i >= inputs.size()) damaged("a stage lacks an input");
  return inputs[i];
}

bool register_stage(std::string_view kind, StagePtr (*load)(PlanReader&)) {
  return loaders().emplace(kind, load).second;
}

std::vector<std::string_view> stage_kinds() {
  std::vector<std::string_view> kinds;
  for (const auto& [kind, load] : loaders()) kinds.push_back(kind);
  return kinds;
}

SerializedPlan serialize_plan(const StagePtr& root) {
  PlanWriter out;
  std::map<const Stage*, size_t> written;
  write_stage(*root, written, out);
  out.flag(false);
  return {seal(kPlanFormat, out.take()), std::move(out.user_code)};
}

StagePtr deserialize_plan(const SerializedPlan& plan) {
  PlanReader in(unseal(kPlanFormat, plan.bytes), plan.user_code);
  std::vector<StagePtr> stages;
  while (in.flag()) stages.push_back(read_stage(in, stages));
  in.expect_end();
  if (stages.empty()) damaged("the plan has no stage");
  return stages.back();
}

StagePtr with_inputs(const Stage& stage, std::vector<StagePtr> inputs) {
  PlanWriter out;
  stage.write(out);
  const std::string arguments = out.take();
  PlanReader in(arguments, out.user_code);
  in.inputs = std::move(inputs);
  in.scopes = std::move(out.scopes);
  StagePtr copy = loaders().at(stage.kind())(in);
  if (const Randomness* randomness = stage.randomness()) {
    copy->randomness()->restore(randomness->seeds(), randomness->next_epoch());
  }
  return copy;
}

std::vector<StageSignature> signature_of(const Stage& root) {
  std::vector<StageSignature> signature;
  std::vector<const Scope*> open;
  for_each_stage(root, [&](const Stage& stage) {
    const uint64_t scopes = hash_scopes(stage, open);
    if (stage.role() == Stage::Role::kHint) {
      signature.back().content += scopes;
      return;
    }
    signature.push_back({text("{}({})", stage.kind(), stage.arguments()), describe(stage.spec()),
                         mix(stage.content_hash(), stage.inputs().size()) + scopes});
  });
  return signature;
}

uint64_t fingerprint(const Stage& root) {
  uint64_t hash = 0;
  for (const StageSignature& stage : signature_of(root)) {
    hash = mix(hash_bytes(stage.call + stage.spec, hash), stage.content);
  }
  return hash;
}

}  // namespace feedline
