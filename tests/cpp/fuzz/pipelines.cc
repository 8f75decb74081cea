// Iterator states and plans. The targets read them and write them again. A plan is never run, nor
// is a state of files: what they name may be any file, and any amount of work.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "api/access.h"
#include "base/tensors.h"
#include "runtime/root_cursor.h"
#include "runtime/serial_run.h"
#include "target.h"

namespace feedline::test {
namespace {

constexpr Format kFuzzedState{"FLST", "iterator state", 1};
constexpr Format kFuzzedPlan{"FLPL", "plan", 1};

// Between them, they have most kinds of cursor and of stored recipe.
std::vector<Dataset> pipelines_to_fuzz(const std::string& file_of_lines) {
  const auto remainder = [](const Exprs& x) { return x[0] % 3; };
  const auto is_small = [](const Exprs& x) { return x[0] < 20; };
  const auto jitter = [](const Exprs& x) { return Exprs{x[0] * 2, random_uniform({})}; };
  const auto spread = [](const Exprs& x) { return Dataset::range(x[0], x[0] + 3); };
  const auto sum = [](const Exprs& total, const Exprs& x) {
    return std::pair(Exprs{total[0] + x[0]}, total);
  };
  const auto same = [](const Expr& /*key*/, const Dataset& group) { return group; };
  const auto sevens = [] {
    // It ends, since a state may ask for a replay of any length.
    return [left = 12]() mutable -> std::optional<Element> {
      if (left-- <= 0) return std::nullopt;
      return Element{Tensor::scalar<int64_t>(7)};
    };
  };
  const auto twice = [](const Exprs& x) { return Exprs{x[0] * 2}; };
  const auto thrice = [](const Exprs& x) { return Dataset::from_tensors(x).repeat(3); };
  const auto rows = [](const Exprs& x) { return Dataset::from_tensor_slices(x); };
  const Dataset numbers = Dataset::range(12);
  const Dataset stream = numbers.filter(is_small);
  const Dataset generated = Dataset::from_generator(sevens, {{DType::kInt64, Shape()}});
  const Dataset pairs = numbers.batch(2, true);
  const Dataset words = Dataset::from_tensors({Tensor::scalar(Bytes("word"))}).repeat(12);
  const Dataset choices = numbers.map([](const Exprs& x) { return Exprs{x[0] % 2}; });
  const Dataset path = Dataset::from_tensors({Tensor::scalar(Bytes(file_of_lines))});
  return {
      numbers.map(jitter).batch(2).shuffle(3, 1).repeat(2),
      Dataset::zip({stream.skip(1), numbers.global_shuffle(1).concatenate(numbers)}).shuffle(2, 1),
      numbers.interleave(spread, 2, 2, 2).take_while(is_small).unique(),
      numbers.scan({0}, sum).batch(4).unbatch().shuffle(2, 1).assert_cardinality(12),
      numbers.bucket_by_sequence_length(remainder, {1}, {2, 3}).rebatch({2}).pack(3),
      numbers.group_by_window(remainder, same, 2).window(3, 1).shuffle(2, 1),
      Dataset::sample_from_datasets({generated, stream.split({0.5, 0.5})[0]}, {1, 2}, 1),
      Dataset::text_lines(path).shuffle(2, 1).ignore_errors().batch(2).distribute({2, 1}),
      Dataset::zip({words.shuffle(2, 1), pairs.shuffle(2, 1), Dataset::random(1)}).shuffle(2, 1),
      stream.batch(2, true).map(twice).shuffle(2, 1).concatenate(numbers.batch(3)).shuffle(2, 1),
      stream.batch(2).padded_batch(2).repeat(3).shuffle(2, 1),
      numbers.batch(3).rebatch({2}, true).shuffle(2, 1),
      numbers.map(twice).window(4, 1, 1, true).shuffle(3, 1),
      numbers.flat_map(thrice).shuffle(4, 1).shard(2, 1),
      numbers.batch(3).interleave(rows, 2).shuffle(3, 1),
      numbers.group_by_window(remainder, same, 2).shuffle(3, 1),
      Dataset::zip({numbers.map(twice).cache(), stream.cache()}).shuffle(3, 1),
      Dataset::zip({generated.shuffle(2, 1), words}).shuffle(2, 1),
      Dataset::choose_from_datasets({numbers, stream}, choices).enumerate().shuffle(2, 1),
      stream.batch(2).distribute({2, 1}).shuffle(2, 1),
  };
}

// Any will do, but the same in every process.
std::vector<NodeDraws> zero_draws(const Stage& plan) {
  return std::vector<NodeDraws>(choose_draws(plan, {.named = 0}).size());
}

struct PausedPipeline {
  StagePtr plan;
  Snapshot snapshot;
};

PausedPipeline paused_after_three(const StagePtr& plan) {
  constexpr size_t kCount = 3;
  SerialRun run(plan, zero_draws(*plan));
  RootCursor cursor(run.nodes(), Progress());
  for (Recipes pulled; pulled.size() < kCount; run.run_jobs()) {
    if (cursor.pull(pulled, kCount - pulled.size()) == Flow::kEnd) {
      throw std::logic_error("a pipeline ends too soon to have a state");
    }
  }
  return {plan, cursor.snapshot()};
}

const std::vector<PausedPipeline>& paused_pipelines() {
  static const std::vector<PausedPipeline> all = [] {
    std::string path = std::filesystem::temp_directory_path() / "feedline-fuzz-XXXXXX";
    if (close(mkstemp(path.data())) != 0) throw std::runtime_error("cannot make " + path);
    std::ofstream(path) << "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\n";
    std::vector<PausedPipeline> paused;
    for (const Dataset& dataset : pipelines_to_fuzz(path)) {
      paused.push_back(paused_after_three(DatasetAccess::stage_of(dataset)));
    }
    std::filesystem::remove(path);
    return paused;
  }();
  return all;
}

// The pulls are counted, since a state may leave a cursor with endless work and no element.
void compute_some(SerialRun& run, RootCursor& cursor) {
  constexpr int kPulls = 16;
  Recipes pulled;
  for (int i = 0; i < kPulls; ++i) {
    run.run_jobs();
    if (cursor.pull(pulled, 2) == Flow::kEnd) break;
  }
  const ElementSpec& spec = run.nodes().plan()->spec();
  Workspace workspace(run);
  workspace.begin(Lane::kUser);
  for (const Recipe& recipe : pulled) {
    std::vector<Slot> slots(spec.size());
    const Outcome outcome = workspace.try_compute(recipe, slots, "");
    try {
      if (!outcome.error) require_matches(spec, outcome.values);
    } catch (const Error& error) {
      throw std::logic_error(text("a state gave an element of another spec: {}", error.what()));
    }
  }
  workspace.end();
}

// A run of files has stopped by the time that its jobs are called, so they read nothing.
void restore_and_run(const StagePtr& plan, const Progress& progress) {
  SerialRun run(plan, zero_draws(*plan));
  RootCursor cursor(run.nodes(), progress);
  cursor.snapshot();
  if (!plan->traits().has_files) compute_some(run, cursor);
}

// The input is the payload, which is sealed after the mutation so that it gets past the checksum.
void fuzz_state(std::string_view payload) {
  const StagePtr& plan = paused_pipelines()[0].plan;
  restore_and_run(plan, deserialize_state(*plan, seal(kFuzzedState, payload)).progress);
}

std::vector<std::string> state_seeds() {
  const auto& [plan, snapshot] = paused_pipelines()[0];
  std::vector<std::string> seeds;
  for (const Progress& progress : {Progress(), Progress{5, snapshot}}) {
    seeds.emplace_back(unseal(kFuzzedState, serialize_state(*plan, zero_draws(*plan), progress)));
  }
  return seeds;
}

// Most of a state is its signature, so this has only the cursors. The first byte picks the plan.
void fuzz_cursors(std::string_view input) {
  if (input.empty()) return;
  const std::vector<PausedPipeline>& all = paused_pipelines();
  auto [plan, snapshot] = all[static_cast<uint8_t>(input[0]) % all.size()];
  snapshot.cursors.bytes = input.substr(1);
  restore_and_run(plan, {snapshot.position, snapshot});
}

std::vector<std::string> cursor_seeds() {
  std::vector<std::string> seeds;
  for (const PausedPipeline& each : paused_pipelines()) {
    seeds.push_back(static_cast<char>(seeds.size()) + each.snapshot.cursors.bytes);
  }
  return seeds;
}

// The input is a payload here too.
void fuzz_plan(std::string_view payload) {
  // These stages look at their files as they are read. A kind is stored as its name.
  for (const std::string_view kind : {"indexed", "load", "file_cache", "snapshot"}) {
    if (payload.find(kind) != std::string_view::npos) return;
  }
  static const UserCodeTable user_code = [] {
    UserCodeTable table;
    for (const Dataset& dataset : pipelines_to_fuzz("lines")) {
      const SerializedPlan plan = serialize_plan(DatasetAccess::stage_of(dataset));
      std::ranges::copy(plan.user_code, std::back_inserter(table));
    }
    return table;
  }();
  const SerializedPlan stored =
      serialize_plan(deserialize_plan({seal(kFuzzedPlan, payload), user_code}));
  try {
    if (serialize_plan(deserialize_plan(stored)).bytes != stored.bytes) invalid("it changed");
  } catch (const Error& error) {
    throw std::logic_error(text("a plan was accepted, but cannot be stored: {}", error.what()));
  }
}

std::vector<std::string> plan_seeds() {
  std::vector<std::string> seeds;
  for (const Dataset& dataset : pipelines_to_fuzz("lines")) {
    seeds.emplace_back(unseal(kFuzzedPlan, serialize_plan(DatasetAccess::stage_of(dataset)).bytes));
  }
  return seeds;
}

const bool kPipelineTargetsRegistered =
    register_fuzz_target({"state", fuzz_state, state_seeds}) &&
    register_fuzz_target({"cursors", fuzz_cursors, cursor_seeds}) &&
    register_fuzz_target({"plan", fuzz_plan, plan_seeds});

}  // namespace
}  // namespace feedline::test
