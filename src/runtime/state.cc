#include "runtime/state.h"

#include <algorithm>

#include "base/fail.h"
#include "plan/plan_wire.h"

namespace feedline {
namespace {

constexpr Format kStateFormat{"FLST", "iterator state", 1};

std::vector<Randomness*> randomness_of(const Stage& root) {
  std::vector<Randomness*> found;
  for_each_stage(root, [&](const Stage& stage) {
    if (stage.randomness()) found.push_back(stage.randomness());
  });
  return found;
}

std::string difference(const std::vector<StageSignature>& saved,
                       const std::vector<StageSignature>& own) {
  const auto [theirs, ours] = std::ranges::mismatch(saved, own);
  const auto number = theirs - saved.begin();
  if (theirs == saved.end()) return text("stage #{}, {}, is not in the state", number, ours->call);
  if (ours == own.end()) return text("the state has one more stage, {}", theirs->call);
  if (theirs->call != ours->call) {
    return text("stage #{} is {} in the state, but {} here", number, theirs->call, ours->call);
  }
  if (theirs->spec != ours->spec) {
    return text("stage #{}, {}, gives {} in the state, but {} here", number, ours->call,
                theirs->spec, ours->spec);
  }
  return text("stage #{}, {}, has other data or another function", number, ours->call);
}

}  // namespace

std::string serialize_state(const Stage& root, std::span<const NodeDraws> draws,
                            const Progress& progress) {
  Writer out;
  const std::vector<StageSignature> signature = signature_of(root);
  out.count(signature.size());
  for (const StageSignature& stage : signature) {
    out.string(stage.call);
    out.string(stage.spec);
    out.word(stage.content);
  }
  for (size_t i = 0; const Randomness* randomness : randomness_of(root)) {
    out.word(draws[i].seeds.automatic);
    out.word(draws[i].seeds.named);
    out.count(draws[i++].epoch);
    out.count(randomness->next_epoch());
  }
  out.count(progress.snapshot.position);
  out.count(progress.received - progress.snapshot.position);
  progress.snapshot.cursors.write(out);
  return seal(kStateFormat, out.take());
}

State deserialize_state(const Stage& root, std::string_view bytes) {
  Reader in(unseal(kStateFormat, bytes));
  std::vector<StageSignature> saved;
  for (size_t left = in.length(); left > 0; --left) {
    saved.push_back({std::string(in.string()), std::string(in.string()), in.word()});
  }
  if (const std::vector<StageSignature> own = signature_of(root); saved != own) {
    invalid("the state is from another pipeline: {}", difference(saved, own));
  }
  State state;
  for (size_t left = randomness_of(root).size(); left > 0; --left) {
    state.draws.push_back({{in.word(), in.word()}, in.index()});
    state.next_epochs.push_back(in.index());
  }
  Progress& progress = state.progress;
  progress.snapshot.position = in.index();
  progress.received = progress.snapshot.position + in.index(INT64_MAX - progress.snapshot.position);
  progress.snapshot.cursors = Encoded::read(in);
  in.expect_end();
  return state;
}

void adopt_randomness(const Stage& root, const State& state) {
  for (size_t i = 0; Randomness * randomness : randomness_of(root)) {
    randomness->restore(state.draws[i].seeds, state.next_epochs[i]);
    ++i;
  }
}

}  // namespace feedline
