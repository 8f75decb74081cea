// Random pipelines against a model on plain lists.

#include "property.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>

#include "api/access.h"
#include "manual_run.h"
#include "plan/node.h"

namespace feedline::test {
namespace {

// By name, so that a seed means the same whatever the order of linking.
std::map<std::string_view, PipelineStep>& registered_steps() {
  static std::map<std::string_view, PipelineStep> steps;
  return steps;
}

std::map<std::string_view, PipelineSource>& registered_sources() {
  static std::map<std::string_view, PipelineSource> sources;
  return sources;
}

List counted_from(int64_t x) { return slice({x, (x + 1) % kBound, (x + 2) % kBound}, 0, x % 4); }
Dataset counting_from(const Exprs& x) {
  return Dataset::range(x[0] % 4).map(
      [&](const Exprs& i) { return Exprs{(x[0] + i[0]) % kBound}; });
}

List interleaved(const List& list, size_t cycle_length, size_t block_length) {
  List all;
  std::vector<std::optional<List>> cycle(cycle_length);
  auto next = list.begin();
  for (size_t turn = 0;
       next != list.end() || std::ranges::any_of(cycle, &std::optional<List>::has_value); ++turn) {
    std::optional<List>& open = cycle[turn % cycle_length];
    for (; !open && next != list.end(); ++next) {
      if (*next == kError) {
        all.push_back(kError);
      } else {
        open = counted_from(*next);
      }
    }
    for (size_t i = 0; open && i < block_length; ++i) {
      if (open->empty()) {
        open.reset();
      } else {
        all.push_back(open->front());
        open->erase(open->begin());
      }
    }
  }
  return all;
}

// A fixed shuffle moves any elements as it moves their positions.
List permuted(const List& list, const Dataset& positions) {
  List moved;
  for (const Element& position : positions.iterator()) moved.push_back(list.at(number(position)));
  return moved;
}

}  // namespace

bool register_step(const char* name, PipelineStep step) {
  return registered_steps().emplace(name, step).second;
}

bool register_source(const char* name, PipelineSource source) {
  return registered_sources().emplace(name, source).second;
}

List slice(const List& list, int64_t first, int64_t count, int64_t step) {
  List kept;
  for (int64_t i = first; i < std::ssize(list) && std::ssize(kept) < count; i += step) {
    kept.push_back(list[i]);
  }
  return kept;
}

List expand(const List& list, const std::function<List(int64_t)>& function) {
  List all;
  for (const int64_t x : list) {
    for (const int64_t y : x == kError ? List{kError} : function(x)) all.push_back(y);
  }
  return all;
}

Pipeline droppable(const Dataset& in, const List& list) {
  bool computes = false;
  for_each_stage(*DatasetAccess::stage_of(in), [&](const Stage& stage) {
    computes = computes || stage.role() == Stage::Role::kBarrier || stage.freezes_input();
  });
  List sound = list;
  if (!computes || std::erase(sound, kError) == 0) return {in, list};
  return {in.ignore_errors(), sound};
}

Pipeline Builder::build(int64_t stages) {
  const auto& steps = registered_steps();
  Pipeline pipeline = source();
  for (; stages > 0; --stages) {
    constexpr int64_t kOwnSteps = 24;
    const int64_t choice = below(std::ssize(steps) + kOwnSteps);
    pipeline =
        choice < std::ssize(steps)
            ? std::next(steps.begin(), choice)->second(*this, pipeline.dataset, pipeline.model)
            : extend(pipeline.dataset, pipeline.model);
  }
  return pipeline;
}

Pipeline Builder::source() {
  List model(below(8) == 0 ? below(600) : below(40));
  for (size_t i = 0; i < model.size(); ++i) model[i] = static_cast<int64_t>(i);
  const int64_t kind = below(4);
  if (kind == 0) return {Dataset::range(std::ssize(model)), model};
  if (kind == 1) return {generate(std::ssize(model)), model};
  for (int64_t& x : model) x = below(kBound);
  if (kind == 2) return {Dataset::from_tensor_slices({ints(model)}), model};
  const auto& sources = registered_sources();
  return std::next(sources.begin(), below(std::ssize(sources)))->second(*this, model);
}

Pipeline Builder::extend(const Dataset& in, const List& list) {
  const int64_t size = std::ssize(list);
  const int64_t n = 1 + below(5);
  const int64_t count = below(size + 3);
  const Calls calls = below(2) == 0 ? Calls::kParallel : Calls::kInOrder;
  const auto scaled = [n](int64_t x) { return List{((x * 7) + n) % kBound}; };
  const auto sifted = [n](int64_t x) { return x % (n + 1) != 0 ? List{x} : List{}; };
  switch (below(may_draw_ ? 24 : 19)) {
    case 0:
      return {in.map([n](const Exprs& x) { return Exprs{(x[0] * 7 + n) % kBound}; }),
              expand(list, scaled)};
    case 1:
      return {
          in.map([=](const Element& e) { return element_of(scaled(number(e))[0]); }, {kInt}, calls),
          expand(list, scaled)};
    case 2:
      return {in.filter([n](const Exprs& x) { return x[0] % (n + 1) != 0; }), expand(list, sifted)};
    case 3:
      return {in.filter([=](const Element& e) { return !sifted(number(e)).empty(); }, calls),
              expand(list, sifted)};
    case 4:
      return {in.take(size - (count / 3) + 1), slice(list, 0, size - (count / 3) + 1)};
    case 5: {
      const auto [input, model] = droppable(in, list);
      return {input.skip(count / 3), slice(model, count / 3, size)};
    }
    case 6: {
      const auto [input, model] = droppable(in, list);
      return {input.shard(n, count % n), slice(model, count % n, size, n)};
    }
    case 7:
      return repeat(in, list, count);
    case 8:
      return rebatch(in, list, n);
    case 9:
      return zip(in, list);
    case 10: {
      Pipeline other = build(below(3));
      other.model.insert(other.model.begin(), list.begin(), list.end());
      return {in.concatenate(other.dataset), other.model};
    }
    case 11:
      return {in.flat_map(counting_from), expand(list, counted_from)};
    case 12:
      return {in.interleave(counting_from, n, 1 + (count % 3)),
              interleaved(list, n, 1 + (count % 3))};
    case 13:
      return {in.shuffle(count + 1, n, false),
              permuted(list, Dataset::range(size).shuffle(count + 1, n, false))};
    case 14:
      if (!DatasetAccess::stage_of(in)->traits().indexable) return {in, list};
      return {in.global_shuffle(n, false),
              permuted(list, Dataset::range(size).global_shuffle(n, false))};
    case 15:
      return {in.prefetch(n == 1 ? kAutotune : n), list};
    case 16:
    case 17:
      return {in.cache(), list};
    case 18: {
      may_fail_ = true;
      const int64_t faulty = count < size ? list[count] : 0;
      return {failing_at(in, faulty),
              expand(list, [=](int64_t x) { return List{x == faulty ? kError : x}; })};
    }
    default:
      has_drawn_ = true;
      return {draw(in, n), list};
  }
}

Pipeline Builder::repeat(const Dataset& in, const List& list, int64_t count) {
  List twice = list;
  twice.insert(twice.end(), list.begin(), list.end());
  if (below(2) == 0) return {in.repeat(2), twice};
  const int64_t length = std::min(std::ssize(list) + count, std::ssize(twice));
  return {in.repeat().take(length), slice(twice, 0, length)};
}

// Batches, and then keeps either all the rows or the last.
Pipeline Builder::rebatch(const Dataset& input, const List& given, int64_t size) {
  const bool drop_remainder = below(2) == 0;
  const bool keep_all = below(2) == 0;
  const auto [in, list] = drop_remainder ? droppable(input, given) : Pipeline{input, given};
  List model;
  for (int64_t first = 0; first + (drop_remainder ? size : 1) <= std::ssize(list); first += size) {
    List rows = slice(list, first, size);
    if (std::ranges::count(rows, kError) > 0) rows = {kError};
    model.insert(model.end(), keep_all ? rows.begin() : rows.end() - 1, rows.end());
  }
  const Dataset batches = in.batch(size, drop_remainder);
  if (keep_all) return {batches.unbatch(), model};
  return {batches.map([](const Exprs& x) { return Exprs{x[0][-1]}; }), model};
}

Pipeline Builder::zip(const Dataset& in, const List& list) {
  const Pipeline same = droppable(in, list);
  const Pipeline other = below(2) == 0
                             ? build(below(3))
                             : Pipeline{same.dataset.skip(1), slice(same.model, 1, INT64_MAX)};
  List model;
  for (size_t i = 0; i < std::min(list.size(), other.model.size()); ++i) {
    const bool fails = list[i] == kError || other.model[i] == kError;
    model.push_back(fails ? kError : (list[i] + other.model[i]) % kBound);
  }
  const auto sum = [](const Exprs& x) { return Exprs{(x[0] + x[1]) % kBound}; };
  return {Dataset::zip({in, other.dataset}).map(sum), model};
}

Dataset Builder::draw(const Dataset& in, int64_t n) {
  const auto moved = [](const Exprs& x) {
    return Exprs{(x[0] + cast(random_uniform({}, 0, kBound), DType::kInt64)) % kBound};
  };
  if (n == 1) return in.shuffle(2 + below(20));
  if (n == 2) return in.filter([&](const Exprs& x) { return moved(x)[0] % 4 > 0; });
  if (n == 3) return in.flat_map([&](const Exprs& x) { return counting_from(x).map(moved); });
  return in.map(moved);
}

namespace {

void check_pipeline(int64_t seed) {
  std::mt19937_64 random(~seed);
  const int64_t stages = 1 + (seed % 7);
  const auto build = [&] {
    set_seed(seed);
    return Builder(seed).build(stages).dataset.with_options(
        {.threads = 1 << (random() % 4),
         .ram_budget = random() % 4 == 0 ? 2000 : 0,
         .stall_timeout = 30,
         .optimize = random() % 2 == 0});
  };
  set_seed(seed);
  Builder builder(seed);
  const auto [dataset, model] = builder.build(stages);
  SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + dataset.explain());
  const Texts all = read(dataset);
  if (!builder.has_drawn()) {
    Texts wanted;
    for (const int64_t x : model) wanted.push_back(x == kError ? "!" : std::to_string(x));
    ASSERT_EQ(joined(all), joined(wanted));
    if (dataset.cardinality() >= 0 && !builder.may_fail()) {
      ASSERT_EQ(dataset.cardinality(), std::ssize(all));
    }
  }

  // One pass, handed from run to run. Iterators mostly save steps to skip, and manual runs always
  // save their cursors.
  Texts got;
  std::string state;
  for (int leg = 0; leg < 4; ++leg) {
    const size_t count = leg == 3 ? SIZE_MAX : random() % ((all.size() / 2) + 2);
    Texts part;
    if (random() % 2 == 0) {
      Iterator iterator = build().iterator();
      if (leg > 0) iterator.restore(state);
      part = read(iterator, count);
      state = iterator.save();
    } else {
      ManualRun run(DatasetAccess::stage_of(build()), state);
      part = run.compute(run.pull(count, 1 + (random() % 50)));
      if (random() % 2 == 0) run.run_ahead();
      state = run.save();
    }
    got.insert(got.end(), part.begin(), part.end());
  }
  ASSERT_EQ(joined(got), joined(all));
}

// Set FEEDLINE_TEST_PIPELINES for a longer search.
TEST(Property, RandomPipelinesMatchTheModel) {
  const char* setting = std::getenv("FEEDLINE_TEST_PIPELINES");  // NOLINT(concurrency-mt-unsafe)
  constexpr int64_t kUsual = kSanitized ? 70 : 400;
  const int64_t pipelines = setting ? std::stoll(setting) : kUsual;
  for (int64_t seed = 0; seed < pipelines && !HasFailure(); ++seed) {
    EXPECT_NO_THROW(check_pipeline(seed)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace feedline::test
