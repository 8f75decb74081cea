// The checks that every stage passes. The stages are in the files named *_rows.cc.

#include "conformance.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "api/access.h"
#include "manual_run.h"
#include "plan/plan_wire.h"
#include "workers_in_threads.h"

namespace feedline::test {

namespace {

std::vector<std::vector<Row> (*)()>& row_makers() {
  static std::vector<std::vector<Row> (*)()> makers;
  return makers;
}

std::vector<Row> conformance_rows() {
  std::vector<Row> rows;
  for (const auto make : row_makers()) std::ranges::move(make(), std::back_inserter(rows));
  return rows;
}

constexpr int64_t kSeed = 7;
constexpr int kThreadCounts[] = {1, 2, 8};

struct Input {
  const char* name;
  Dataset (*make)();
  bool indexable;
  bool has_error;
};

void throw_at_three(int64_t value) {
  if (value == 3) throw std::runtime_error("three");
}

const Input kInputs[] = {
    {"range", [] { return Dataset::range(8); }, true, false},
    {"map", [] { return failing_at(Dataset::range(8), -1); }, true, false},
    {"stream", [] { return streamed(Dataset::range(8)); }, false, false},
    {"generator", [] { return generate(8); }, false, false},
    {"failing map", [] { return failing_at(Dataset::range(8), 3); }, true, true},
    {"failing generator", [] { return generate(8, throw_at_three); }, false, true},
};

// Replaces each float with "?", and adds it to `draws`.
Texts without_draws(Texts texts, Texts& draws) {
  for (std::string& text : texts) {
    for (size_t point = text.find('.'); point != std::string::npos; point = text.find('.')) {
      const size_t begin = text.find_last_of(":,[", point) + 1;
      const size_t length = text.find_first_of(":,]", point) - begin;
      draws.push_back(text.substr(begin, length));
      text.replace(begin, length, "?");
    }
  }
  return texts;
}

// A row over one input.
struct Case {
  // Shares nothing with any earlier one.
  Dataset build(const Options& options = {}, int64_t seed = kSeed) const {
    set_seed(seed);
    return row.build(input.make()).with_options(options);
  }
  StagePtr plan() const { return DatasetAccess::stage_of(build()); }
  const char* reference() const {
    if (!input.has_error) return row.elements;
    return !input.indexable && row.with_known_error ? row.with_known_error : row.with_error;
  }

  const Row& row;
  const Input& input;
  Texts elements{};  // From a plain run, which GivesItsReference checks.
};

class Conformance : public testing::TestWithParam<Row> {
 protected:
  static void for_each_case(const std::function<void(const Case&)>& check) {
    const Row& row = GetParam();
    for (const Input& input : kInputs) {
      if (!input.indexable && (row.flags & Row::kNeedsIndexable)) continue;
      if (kSanitized && !input.has_error && &input != kInputs) continue;
      SCOPED_TRACE(std::string("over a ") + input.name);
      Case each{row, input};
      each.elements = read(each.build({.threads = 1, .optimize = false}));
      check(each);
      if (!row.with_error || HasFailure()) return;
    }
  }
};

TEST_P(Conformance, GivesItsReference) {
  for_each_case([](const Case& c) {
    Texts draws;
    Texts got = without_draws(c.elements, draws);
    Texts wanted = words(c.reference());
    if (c.row.flags & Row::kShuffled) {
      EXPECT_NE(got, wanted);
      std::ranges::sort(got);
      std::ranges::sort(wanted);
    }
    EXPECT_EQ(joined(got), joined(wanted));
    EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), draws.size()) << joined(draws);
  });
}

TEST_P(Conformance, KnowsItsCardinalityAndSpec) {
  for_each_case([](const Case& c) {
    if (c.input.has_error) return;
    const Dataset dataset = c.build();
    if (c.input.indexable) {
      EXPECT_EQ(dataset.cardinality(), c.row.cardinality);
    }
    if (dataset.cardinality() >= 0) {
      EXPECT_EQ(dataset.cardinality(), std::ssize(c.elements));
    }
    ASSERT_EQ(dataset.element_spec(), c.row.spec);
    EXPECT_FALSE(dataset.explain().empty());
    for (const Element& element : dataset.iterator()) {
      ASSERT_EQ(element.size(), c.row.spec.size());
      for (size_t i = 0; i < element.size(); ++i) {
        EXPECT_EQ(element[i].dtype(), c.row.spec[i].dtype);
        EXPECT_TRUE(element[i].shape().is_compatible_with(c.row.spec[i].shape));
        EXPECT_TRUE(element[i].is_exclusive());
      }
    }
  });
}

TEST_P(Conformance, IgnoresThreadsAndRewrites) {
  for_each_case([](const Case& c) {
    for (const int threads : kThreadCounts) {
      for (const bool optimize : {false, true}) {
        EXPECT_EQ(read(c.build({.threads = threads, .optimize = optimize})), c.elements)
            << threads << " threads, optimize " << optimize;
      }
    }
    EXPECT_EQ(read(c.build({.ram_budget = 1})), c.elements) << "with no room to read ahead";
  });
}

// The last map gives every element some work, so that all of its recipe is sent.
TEST_P(Conformance, GivesTheSameOnWorkersAndResumesThere) {
  for_each_case([](const Case& c) {
    const auto build = [&](const Options& options) {
      const Dataset dataset = c.build(options);
      return dataset.map([](const Element& same) { return same; }, dataset.element_spec());
    };
    const Options remote{.workers = workers_in_threads(2)};
    EXPECT_EQ(read(c.build(remote)), c.elements);
    Iterator original = build(remote).iterator();
    const size_t half = c.elements.size() / 2;
    Texts got = read(original, half);
    Iterator resumed = build(remote).iterator();
    resumed.restore(original.save());
    std::ranges::copy(read(resumed), std::back_inserter(got));
    EXPECT_EQ(got, c.elements);
  });
}

TEST_P(Conformance, ResumesAtEveryPosition) {
  for_each_case([](const Case& c) {
    Iterator original = c.build().iterator();
    for (size_t position = 0; position <= c.elements.size(); ++position) {
      const Options options{.threads = kThreadCounts[position % 3], .optimize = position % 2 == 0};
      Iterator resumed = c.build(options, kSeed + 1).iterator();
      resumed.restore(original.save());
      EXPECT_EQ(read(resumed), from(c.elements, position)) << "from " << position;
      read(original, 1);
    }
  });
}

// An iterator's state is mostly an early snapshot, so this is what tests the cursors' own states.
// Each run is restored from the one before, so restored cursors are saved too.
TEST_P(Conformance, RestoresItsCursorsAtEveryPosition) {
  for_each_case([](const Case& c) {
    for (const bool chained : {false, true}) {
      auto run = std::make_unique<ManualRun>(c.plan());
      for (size_t position = 0; position <= c.elements.size(); ++position) {
        if ((position % 2 == 0) == chained) run->run_ahead();
        const std::string state = run->save();
        ManualRun resumed(c.plan(), state);
        const size_t pull_size = std::array<size_t, 3>{1, 3, 100}[position % 3];
        ASSERT_EQ(resumed.compute(resumed.pull(SIZE_MAX, pull_size)), from(c.elements, position))
            << "from " << position << ", chained " << chained;
        if (chained) run = std::make_unique<ManualRun>(c.plan(), state);
        run->pull(1);
      }
    }
  });
}

TEST_P(Conformance, CanBeDroppedEarly) {
  for_each_case([](const Case& c) {
    const Dataset dataset = c.build();
    for (const size_t count : {size_t{0}, size_t{1}, c.elements.size() / 2}) {
      Iterator iterator = dataset.iterator(0);
      const size_t got = read(iterator, count).size();
      if (count != 1) continue;
      iterator.close();
      EXPECT_FALSE(iterator.next());
      Iterator resumed = dataset.iterator(0);
      resumed.restore(iterator.save());
      EXPECT_EQ(read(resumed), from(c.elements, got));
    }
    EXPECT_EQ(read(dataset), c.elements);
  });
}

TEST_P(Conformance, GathersWhatItsCursorGives) {
  for_each_case([](const Case& c) {
    if (!c.input.indexable) return;
    const StagePtr plan = c.plan();
    ASSERT_EQ(plan->traits().indexable, (c.row.flags & Row::kIndexable) != 0);
    if (!plan->traits().indexable) return;
    std::vector<int64_t> backwards(c.elements.size());
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    ManualRun run(plan);
    Recipes recipes;
    run.nodes().root().gather(Context(), backwards, recipes);
    EXPECT_EQ(run.compute(recipes), Texts(c.elements.rbegin(), c.elements.rend()));
  });
}

TEST_P(Conformance, SendsItsPlanAndRecipesToAnotherRun) {
  for_each_case([](const Case& c) {
    const StagePtr plan = c.plan();
    const SerializedPlan sent = serialize_plan(plan);
    set_seed(kSeed + 1);
    const StagePtr copy = deserialize_plan(sent);
    EXPECT_EQ(fingerprint(*copy), fingerprint(*plan));
    EXPECT_EQ(serialize_plan(copy).bytes, sent.bytes);
    EXPECT_EQ(read(DatasetAccess::wrap(copy)), c.elements);

    ManualRun sender(plan);
    ManualRun worker(deserialize_plan(sent));
    Workspace workspace(sender);
    workspace.begin(Lane::kUser);
    RecipeWriter out(RecipeWriter::Purpose::kWork, &workspace);
    out.recipes(sender.pull());
    const Encoded work = out.finish();
    RecipeReader in(work, worker.nodes());
    EXPECT_EQ(worker.compute(in.work()), c.elements);
    in.expect_end();
  });
}

INSTANTIATE_TEST_SUITE_P(Stages, Conformance, testing::ValuesIn(conformance_rows()),
                         testing::PrintToStringParamName());

TEST(ConformanceTable, UsesEveryKindOfStage) {
  std::set<std::string_view> used;
  for (const Row& row : conformance_rows()) {
    for_each_stage(*Case{row, kInputs[0]}.plan(),
                   [&](const Stage& stage) { used.insert(stage.kind()); });
  }
  for (const std::string_view kind : stage_kinds()) {
    EXPECT_TRUE(used.contains(kind)) << "no conformance row uses " << kind;
  }
}

}  // namespace

bool register_rows(std::vector<Row> (*make)()) {
  row_makers().push_back(make);
  return true;
}

}  // namespace feedline::test
