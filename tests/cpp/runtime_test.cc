// Stopping, stalls, read-ahead, the budget, and use from several threads.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "api/access.h"
#include "manual_run.h"
#include "runtime/tuner.h"
#include "runtime/watchdog.h"

namespace feedline::test {
namespace {

using namespace std::chrono_literals;

// Shared with user code, whose thread may outlive the test.
struct Count {
  Visit visit() const {
    return [calls = value](int64_t) { ++*calls; };
  }
  int64_t get() const { return *value; }

  std::shared_ptr<std::atomic<int64_t>> value = std::make_shared<std::atomic<int64_t>>(0);
};

// Blocks at element 2 until `gate` has counted.
Visit blocking_until(const Count& gate) {
  return [gate](int64_t x) { eventually([&] { return x != 2 || gate.get() > 0; }); };
}

TEST(Stall, NamesTheStageThatBlocksAndCanBeWaitedOut) {
  for (const std::string stage : {"from_generator#0", "map#1"}) {
    const Count gate;
    const Dataset blocked = stage == "map#1"
                                ? visiting(Dataset::range(4), Calls::kInOrder, blocking_until(gate))
                                : generate(4, blocking_until(gate));
    Iterator iterator = blocked.skip(2).with_options({.stall_timeout = 0.2}).iterator();
    EXPECT_TRUE(fails([&] { iterator.next(); }, Code::kDeadlineExceeded, {stage, "0.2 s", "C++"}));
    gate.visit()(0);
    EXPECT_EQ(joined(read(iterator)), "2 3");
  }
}

TEST(Stall, NamesAFilterThatPassesNothing) {
  const Dataset starved = Dataset::counter().filter([](const Exprs& x) { return x[0] < 0; });
  Iterator iterator = starved.batch(2).with_options({.stall_timeout = 0.1}).iterator();
  EXPECT_TRUE(fails([&] { iterator.next(); }, Code::kDeadlineExceeded, {"filter#1", "nothing"}));
}

TEST(Stall, IsReportedOnlyAfterAWholeTimeoutWithoutProgress) {
  ManualRun run(DatasetAccess::stage_of(Dataset::range(10).batch(2)));
  const Clock::time_point start;
  Watchdog watchdog(run.nodes(), 60, start);
  EXPECT_FALSE(watchdog.check(start));
  EXPECT_FALSE(watchdog.check(start + 59s));
  run.pull(1);
  EXPECT_FALSE(watchdog.check(start + 61s));
  EXPECT_FALSE(watchdog.check(start + 120s));
  const Watchdog::Stall stall = watchdog.check(start + 121s).value_or(Watchdog::Stall());
  EXPECT_EQ(stall.stage, "batch#1");
  EXPECT_TRUE(stall.cause.starts_with("no progress for 60 s")) << stall.cause;
}

TEST(Stopping, CloseAbandonsAStuckThreadAndWakesTheConsumer) {
  const Count gate;
  const Count entered;
  const auto stick = [count = entered.visit(), block = blocking_until(gate)](int64_t x) {
    count(x);
    block(x);
  };
  const Count finished;
  Iterator iterator = visiting(generate(4, stick), Calls::kInOrder, finished.visit()).iterator();
  std::thread consumer([&] { EXPECT_EQ(joined(read(iterator)), "0 1"); });
  EXPECT_TRUE(eventually([&] { return entered.get() == 3; }));
  iterator.close();
  consumer.join();
  EXPECT_EQ(finished.get(), 2);
  gate.visit()(0);
}

TEST(Stopping, TheEndRepeats) {
  Iterator iterator = generate(1).iterator();
  EXPECT_TRUE(iterator.next());
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(iterator.next());
  EXPECT_EQ(iterator.stats().elements, 1);
}

TEST(Stopping, RepeatEndsOverInputThatIsAllFiltered) {
  const Dataset none = Dataset::range(5).filter([](const Exprs& x) { return x[0] < 0; });
  EXPECT_EQ(none.repeat().cardinality(), kInfiniteCardinality);
  EXPECT_EQ(read(none.repeat()), Texts());
}

TEST(Stopping, DroppedIteratorsLeaveNoGeneratorThreadOrFile) {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto threads = entries("/proc/self/task");
  const auto files = entries("/proc/self/fd");
  const auto token = std::make_shared<int>();
  const Dataset endless = Dataset::from_generator(
      [&] { return [token] { return std::optional(element_of(1)); }; }, {kInt});
  const Dataset records = Dataset::tfrecord({write_file("dropped", tfrecord_bytes({"a", "b"}))});
  const Dataset both = Dataset::zip({endless, records.repeat()}).prefetch(4);
  for (int round = 0; round < 50; ++round) EXPECT_EQ(show(first_of(both)), "1:a");
  EXPECT_TRUE(eventually([&] { return token.use_count() == 1; }));
  EXPECT_TRUE(eventually([&] { return entries("/proc/self/fd") <= files; }));
  // The shared pool may have grown to its 8.
  EXPECT_TRUE(eventually([&] { return entries("/proc/self/task") <= threads + 8; }));
}

TEST(Stopping, AForkedChildNeedsItsOwnIterator) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's own locks may be held across the fork";
  const Dataset dataset = streamed(failing_at(Dataset::range(5), -1)).cache();
  Iterator inherited = dataset.iterator();
  inherited.next();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool refused = fails([&] { inherited.next(); }, Code::kFailedPrecondition, {"fork"});
    _exit(refused && joined(read(dataset)) == "0 1 2 3 4" ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(joined(read(inherited)), "1 2 3 4");
}

TEST(UserCode, KeepsItsExceptionInsideAnErrorThatNamesTheElement) {
  const auto refuse = [](int64_t x) {
    if (x == 5) throw std::out_of_range("no five");
  };
  Iterator iterator = visiting(Dataset::range(7), Calls::kParallel, refuse).batch(1).iterator();
  read(iterator, 5);
  try {
    iterator.next();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.stage(), "map#1");
    EXPECT_TRUE(fails([] { throw; }, Code::kUnknown, {"no five", "value 5 of range#0"}));
    EXPECT_THROW(std::rethrow_if_nested(error), std::out_of_range);
  }
  EXPECT_EQ(joined(read(iterator)), "[6]");
}

TEST(UserCode, AGeneratorMayRefillOneTensor) {
  const auto start = [] {
    return [reused = Tensor::scalar(int64_t{0})]() mutable {
      ++*reused.mutable_data<int64_t>();
      return std::optional(Element{reused});
    };
  };
  EXPECT_EQ(joined(read(Dataset::from_generator(start, {kInt}).batch(4).take(1))), "[1,2,3,4]");
}

TEST(UserCode, InOrderMeansInOrderOnOneOtherThread) {
  std::vector<int64_t> seen;
  std::set<std::thread::id> threads;
  const auto note = [&](int64_t x) {
    seen.push_back(x);
    threads.insert(std::this_thread::get_id());
  };
  EXPECT_EQ(read(visiting(Dataset::range(300), Calls::kInOrder, note).prefetch()).size(), 300U);
  EXPECT_EQ(seen.size(), 300U);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(threads.size(), 1U);
  EXPECT_FALSE(threads.contains(std::this_thread::get_id()));
}

TEST(UserCode, MayRunPipelinesWithOneThread) {
  const auto inner_length = [](const Element& element) {
    const Dataset inner = streamed(failing_at(Dataset::range(number(element)), -1)).cache();
    return element_of(std::ssize(read(inner.with_options({.threads = 1}))));
  };
  for (const int threads : {1, 8}) {
    const Dataset outer = Dataset::range(20).map(inner_length, {kInt}).batch(10).unbatch();
    EXPECT_EQ(read(outer.with_options({.threads = threads})), read(Dataset::range(20)));
  }
}

// A manual run reads ahead as far as it ever will, so this needs no waiting.
int64_t calls_after_reading(size_t count, const std::function<Dataset(const Visit&)>& build) {
  const Count calls;
  ManualRun run(DatasetAccess::stage_of(build(calls.visit())));
  for (size_t i = 0; i < count; ++i) {
    run.compute(run.pull(1));
    run.run_ahead();
  }
  return calls.get();
}

TEST(ReadAhead, BarriersDoNotReachThroughCodeWithState) {
  EXPECT_EQ(calls_after_reading(5, [](const Visit& v) { return streamed(generate(99, v)); }), 5);
  const auto rebatched = [](const Visit& v) {
    return visiting(Dataset::range(99), Calls::kInOrder, v).batch(4).unbatch();
  };
  EXPECT_EQ(calls_after_reading(5, rebatched), 8);
}

TEST(ReadAhead, CodeWithStateRunsOnlyOnDemand) {
  const Count generated;
  const Count mapped;
  const Dataset dataset =
      visiting(generate(999, generated.visit()), Calls::kInOrder, mapped.visit());
  Iterator iterator = streamed(failing_at(dataset, -1)).batch(3).iterator();
  for (int64_t batches = 0; batches < 50; ++batches) {
    ASSERT_EQ(generated.get(), 3 * batches);
    ASSERT_EQ(mapped.get(), 3 * batches);
    iterator.next();
  }
  iterator.close();
  EXPECT_EQ(generated.get(), 150);
}

TEST(ReadAhead, PrefetchFillsItsBufferAndNoMore) {
  for (const bool generates : {false, true}) {
    const Count calls;
    const Dataset source = generates ? generate(999, calls.visit())
                                     : visiting(Dataset::counter(), Calls::kInOrder, calls.visit());
    Iterator iterator = source.prefetch(6).iterator();
    for (int64_t received = 1; received <= 40; ++received) {
      iterator.next();
      // It refills by halves.
      ASSERT_TRUE(eventually([&] { return calls.get() >= received + 3; })) << received;
      ASSERT_LE(calls.get(), received + 6);
    }
  }
}

TEST(ReadAhead, AShuffleBufferComputesNothing) {
  const auto shuffled = [](const Visit& v) {
    return visiting(Dataset::range(5000), Calls::kParallel, v).shuffle(5000).skip(100).batch(8);
  };
  EXPECT_EQ(calls_after_reading(1, shuffled), 8);
}

TEST(Budget, BoundsWhatIsComputedAhead) {
  constexpr int64_t kElementBytes = 1 << 18;
  constexpr int64_t kBudget = 6 * kElementBytes;
  for (const Shape& declared : {Shape{kElementBytes}, Shape::unknown(1)}) {
    for (const bool has_barrier : {false, true}) {
      const Count made;
      const auto large = [visit = made.visit()](const Element& /*element*/) {
        visit(0);
        return Element{Tensor(DType::kUInt8, {kElementBytes})};
      };
      Dataset dataset = Dataset::range(40).map(large, {{DType::kUInt8, declared}});
      if (has_barrier) dataset = streamed(dataset);
      Iterator iterator = dataset.prefetch(100).with_options({.ram_budget = kBudget}).iterator();
      for (int64_t received = 1; iterator.next(); ++received) {
        ASSERT_TRUE(eventually([&] { return made.get() >= std::min<int64_t>(received + 1, 40); }));
        ASSERT_LE((made.get() - received) * kElementBytes, kBudget);
      }
      const Stats stats = iterator.stats();
      EXPECT_EQ(stats.ram_budget, kBudget);
      EXPECT_GE(stats.peak_buffered_bytes, kElementBytes);
      EXPECT_LE(stats.peak_buffered_bytes, kBudget) << has_barrier << declared.to_string();
      EXPECT_TRUE(eventually([&] { return iterator.stats().buffered_bytes == 0; }));
    }
  }
}

TEST(Cache, KeepsWhatWasReadInPart) {
  for (const Calls calls : {Calls::kParallel, Calls::kInOrder}) {
    const Count made;
    const Dataset cached = visiting(Dataset::range(10), calls, made.visit()).cache();
    EXPECT_EQ(show(first_of(cached)), "0");
    EXPECT_EQ(joined(read(cached.take(3))), "0 1 2");
    EXPECT_EQ(read(cached.repeat(2)), read(Dataset::range(10).repeat(2)));
    EXPECT_EQ(made.get(), 10);
  }
}

TEST(Cache, SparesLaterStagesTheThreadsForUserCodeOnceItIsFull) {
  const auto may_block = [](const Dataset& dataset) {
    ManualRun run(DatasetAccess::stage_of(dataset));
    Node& root = run.nodes().root();
    return root.stage().may_block(root);
  };
  const Count calls;
  const Dataset uncached = visiting(Dataset::range(4), Calls::kParallel, calls.visit());
  const Dataset cached = uncached.cache();
  const Dataset later = Dataset::zip({cached.repeat(2), Dataset::range(8)}).batch(2);
  Iterator part = cached.take(3).iterator();
  read(part);
  EXPECT_TRUE(may_block(later));
  Iterator whole = cached.iterator();
  read(whole);
  EXPECT_FALSE(may_block(later));
  EXPECT_TRUE(may_block(Dataset::zip({cached, uncached})));
  EXPECT_TRUE(may_block(visiting(cached, Calls::kParallel, calls.visit())));
}

TEST(Cache, StartsAGeneratorAgainUnlessItWasReadWhole) {
  const Count made;
  const Dataset cached = generate(10, made.visit()).cache();
  EXPECT_EQ(joined(read(cached.take(3))), "0 1 2");
  EXPECT_EQ(read(cached), read(Dataset::range(10)));
  EXPECT_EQ(read(cached), read(Dataset::range(10)));
  EXPECT_EQ(made.get(), 13);
}

TEST(Cache, IsFilledOnceByIteratorsThatRace) {
  for (const Calls calls : {Calls::kParallel, Calls::kInOrder}) {
    const Count made;
    const Dataset cached = visiting(Dataset::range(200), calls, made.visit()).cache();
    const Texts all = read(Dataset::range(200));
    std::vector<std::jthread> readers(3);
    for (auto& reader : readers) reader = std::jthread([&] { EXPECT_EQ(read(cached), all); });
    readers.clear();
    EXPECT_EQ(made.get(), 200);
  }
}

TEST(Cache, LeavesAStateThatDoesNotGrowWithEachRestore) {
  const Dataset dataset = streamed(Dataset::range(50)).cache().shuffle(20, 1);
  const StagePtr plan = DatasetAccess::stage_of(dataset);
  ManualRun first(plan);
  first.pull(1);
  std::string state = ManualRun(plan, first.save()).save();
  const size_t size = state.size();
  for (int round = 0; round < 5; ++round) state = ManualRun(plan, state).save();
  EXPECT_EQ(state.size(), size);
  ManualRun last(plan, state);
  EXPECT_EQ(last.compute(last.pull()), first.compute(first.pull()));
}

TEST(Cache, KeepsNoError) {
  for (const Calls calls : {Calls::kParallel, Calls::kInOrder}) {
    const auto fail_once = [tries = Count()](int64_t x) {
      if (x == 2 && ++*tries.value == 1) throw std::runtime_error("try again");
    };
    const Dataset cached = visiting(Dataset::range(4), calls, fail_once).cache();
    EXPECT_EQ(joined(read(cached)), "0 1 ! 3");
    EXPECT_EQ(joined(read(cached)), "0 1 2 3");
  }
}

TEST(Cache, CannotBeChangedThroughWhatItGave) {
  const Dataset rows = Dataset::from_tensor_slices({ints({1, 2})});
  for (const Dataset& input : {rows, failing_at(rows, -1), streamed(failing_at(rows, -1))}) {
    const Dataset cached = input.cache();
    for (Element& element : cached.iterator()) *element[0].mutable_data<int64_t>() = 9;
    EXPECT_EQ(joined(read(cached)), "1 2");
  }
}

TEST(Threads, ConsumersShareOnePassWhileOthersSave) {
  const Dataset dataset = streamed(failing_at(Dataset::range(1000), -1));
  const Texts all = read(dataset);
  Iterator iterator = dataset.iterator();
  std::vector<Texts> parts(3);
  std::vector<std::jthread> consumers;
  consumers.reserve(parts.size());
  for (Texts& part : parts) consumers.emplace_back([&] { part = read(iterator); });
  for (int i = 0; i < 10; ++i) {
    const int64_t before = iterator.stats().elements;
    Iterator resumed = dataset.iterator();
    resumed.restore(iterator.save());
    const int64_t position = resumed.stats().elements;
    EXPECT_GE(position, before);
    EXPECT_EQ(read(resumed), from(all, position));
  }
  consumers.clear();
  std::multiset<std::string> received;
  for (const Texts& part : parts) received.insert(part.begin(), part.end());
  EXPECT_EQ(received, std::multiset(all.begin(), all.end()));
}

TEST(Threads, ALongRunIsSavedAsARecentSnapshotAndStepsToSkip) {
  const Dataset dataset = streamed(Dataset::counter().shuffle(50)).batch(3);
  Iterator iterator = dataset.iterator();
  std::string state;
  ASSERT_TRUE(eventually([&] {
    iterator.next();
    state = iterator.save();
    const Progress saved = deserialize_state(*DatasetAccess::stage_of(dataset), state).progress;
    return saved.snapshot.position > 0 && saved.snapshot.position < saved.received;
  }));
  Iterator resumed = dataset.iterator();
  resumed.restore(state);
  EXPECT_EQ(read(resumed, 100), read(iterator, 100));
}

TEST(Threads, CloseAndRestoreMayRaceWithNext) {
  for (int round = 0; round < 30; ++round) {
    const Dataset source = round % 2 == 0 ? generate(INT64_MAX) : Dataset::counter();
    const Dataset dataset = streamed(source).cache().prefetch();
    Iterator iterator = dataset.iterator();
    const std::string start = iterator.save();
    std::vector<std::jthread> threads(2);
    for (auto& thread : threads) thread = std::jthread([&] { read(iterator); });
    EXPECT_TRUE(eventually([&] { return iterator.stats().elements >= round; }));
    if (round % 3 == 0) iterator.restore(start);
    threads.emplace_back([&] { iterator.close(); });
    iterator.close();
    threads.clear();
    Iterator resumed = dataset.iterator();
    resumed.restore(iterator.save());
    EXPECT_EQ(number(next_of(resumed)), iterator.stats().elements);
  }
}

TEST(Threads, ShareALargeBatchAndReportItsFirstError) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto slow = [&](int64_t x) {
    if (x == 120 || x == 150) throw std::runtime_error("row " + std::to_string(x));
    // The first row makes the batch worth sharing, and the last waits until it is shared.
    if (x == 0) std::this_thread::sleep_for(1ms);
    const auto is_shared = [&] {
      const std::lock_guard lock(mutex);
      threads.insert(std::this_thread::get_id());
      return threads.size() > 1 || x == 0;
    };
    EXPECT_TRUE(eventually(is_shared));
  };
  const Dataset rows = visiting(Dataset::range(200), Calls::kParallel, slow);
  EXPECT_EQ(read(rows.batch(100).take(1)), read(Dataset::range(100).batch(100)));
  EXPECT_TRUE(fails([&] { rows.batch(200).iterator().next(); }, Code::kUnknown, {"row 120"}));
}

TEST(Threads, LongRunsCrossChunksAndPullsInOrder) {
  const auto even = [](const Exprs& x) { return x[0] % 2 == 0; };
  const auto half = [](const Exprs& x) { return Exprs{elementwise("floordiv", {x[0], 2})}; };
  const Dataset dataset = Dataset::range(30'000).filter(even).map(half).batch(5000).unbatch();
  int64_t expected = 0;
  for (const Element& element : dataset.iterator()) ASSERT_EQ(number(element), expected++);
  EXPECT_EQ(expected, 15'000);
}

TEST(Tuner, GrowsChunksOfCheapElementsAndShrinksThoseOfCostlyOnes) {
  Tuner tuner(int64_t{1} << 30, 4, 0);
  EXPECT_EQ(tuner.chunk_size(), 1U);
  tuner.on_chunk(1, 10ns, 0ns, 8);
  EXPECT_LE(tuner.chunk_size(), 8U);
  for (int i = 0; i < 5; ++i) tuner.on_chunk(100, 1us, 0ns, 800);
  EXPECT_EQ(tuner.chunk_size(), Cursor::kMaxPull);
  tuner.on_chunk(2, 20ms, 0ns, 16);
  EXPECT_EQ(tuner.chunk_size(), 1U);
}

TEST(Tuner, KeepsAChunkWellInsideTheBudget) {
  Tuner tuner(80'000, 4, 0);
  for (int i = 0; i < 5; ++i) tuner.on_chunk(10, 1us, 0ns, 10'000);
  EXPECT_GT(tuner.chunk_size(), 1U);
  EXPECT_LE(tuner.bytes_for(tuner.chunk_size()), 10'000);
}

TEST(Tuner, WidensItsWindowOnlyWhileTheTakerWaits) {
  Tuner tuner(int64_t{1} << 30, 4, 0);
  for (int i = 0; i < 100; ++i) tuner.on_take(true);
  EXPECT_GE(tuner.window(), 4);
  EXPECT_LE(tuner.window(), 16);
  for (int i = 0; i < 2000; ++i) tuner.on_take(false);
  EXPECT_EQ(tuner.window(), 2);
}

}  // namespace
}  // namespace feedline::test
