#include "runtime/state.h"

#include <algorithm>

#include "base/fail.h"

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

// "replica 1 of 4", or nothing for a plan that is not distributed by source.
std::string reader_of(const std::vector<StageSignature>& signature) {
  const auto share = std::ranges::find_if(signature, is_share);
  if (share == signature.end()) return "";
  const std::string_view call = share->call;
  const size_t open = kShareKind.size() + 1;
  const size_t comma = std::min(call.find(", "), call.size() - 2);
  return text("replica {} of {}", call.substr(comma + 2, call.size() - comma - 3),
              call.substr(open, comma - open));
}

}  // namespace

bool is_share(const StageSignature& stage) {
  return stage.call.starts_with(text("{}(", kShareKind));
}

std::string difference(const std::vector<StageSignature>& one, std::string_view place,
                       const std::vector<StageSignature>& other, std::string_view other_place) {
  const auto [a, b] = std::ranges::mismatch(one, other);
  const auto number = a - one.begin();
  if (a == one.end() && b == other.end()) return "they draw in other places";
  if (a == one.end()) return text("stage #{}, {}, is not {}", number, b->call, place);
  if (b == other.end()) return text("there is one more stage, {}, {}", a->call, place);
  if (a->call != b->call) {
    return text("stage #{} is {} {}, but {} {}", number, a->call, place, b->call, other_place);
  }
  if (a->spec != b->spec) {
    return text("stage #{}, {}, gives {} {}, but {} {}", number, b->call, a->spec, place, b->spec,
                other_place);
  }
  return text("stage #{}, {}, has other data or another function", number, b->call);
}

void write_signature(Writer& out, std::span<const StageSignature> signature) {
  out.count(signature.size());
  for (const StageSignature& stage : signature) {
    out.string(stage.call);
    out.string(stage.spec);
    out.word(stage.content);
  }
}

std::vector<StageSignature> read_signature(Reader& in) {
  std::vector<StageSignature> signature;
  for (size_t left = in.length(); left > 0; --left) {
    signature.push_back({std::string(in.string()), std::string(in.string()), in.word()});
  }
  return signature;
}

std::string serialize_state(const Stage& root, std::span<const NodeDraws> draws,
                            const Progress& progress) {
  Writer out;
  write_signature(out, signature_of(root));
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
  const std::vector<StageSignature> saved = read_signature(in);
  if (const std::vector<StageSignature> own = signature_of(root); saved != own) {
    const std::string theirs = reader_of(saved);
    const std::string ours = reader_of(own);
    if (!theirs.empty() && !ours.empty() && theirs != ours) {
      invalid(
          "the state is that of {}, and this is {}. By source, each replica resumes from its "
          "own state, and only at the same number of replicas",
          theirs, ours);
    }
    invalid("the state is from another pipeline: {}",
            difference(saved, "in the state", own, "here"));
  }
  State state;
  for (size_t left = randomness_of(root).size(); left > 0; --left) {
    state.draws.push_back({{in.word(), in.word()}, in.index()});
    state.next_epochs.push_back(in.index());
  }
  Progress& progress = state.progress;
  progress.snapshot.position = in.index(INT64_MAX / 2);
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
