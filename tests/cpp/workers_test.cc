#include <atomic>
#include <mutex>
#include <thread>

#include "api/access.h"
#include "manual_run.h"
#include "plan/plan_wire.h"
#include "runtime/workers/pool.h"
#include "runtime/workers/worker_run.h"
#include "support.h"
#include "workers_in_threads.h"

namespace feedline::test {
namespace {

Dataset squares(int64_t count) {
  return Dataset::range(count).map([](const Exprs& x) { return Exprs{x[0] * x[0]}; });
}

TEST(Workers, GiveTheSameBytesWhenSomeDieOrHang) {
  const Dataset dataset = squares(200).shuffle(20, 1).batch(7);
  for (const Fate mishap : {Fate::kDies, Fate::kHangs}) {
    std::atomic<int> requests = 0;
    const auto fate = [&] {
      const int number = requests++;
      return number == 1 || number == 3 ? mishap : Fate::kServes;
    };
    const Options options{.workers = workers_in_threads(2, fate, std::chrono::milliseconds(1))};
    EXPECT_EQ(read(dataset.with_options(options)), read(dataset));
    EXPECT_GT(requests, 4);
  }
}

TEST(Workers, AreNotLostWithoutEnd) {
  const Options options{.workers = workers_in_threads(2, [] { return Fate::kDies; })};
  EXPECT_TRUE(fails([&] { first_of(squares(4).batch(2).with_options(options)); },
                    Code::kFailedPrecondition,
                    {"3 workers in a row", "died", "(at value 0 of range#0)"}));
}

// One worker, which echoes its first request only once it has a second.
class PairingTransport final : public Transport {
 public:
  void start(int /*worker*/) override {}
  void send(int /*worker*/, const Parcel& request) override {
    const std::lock_guard lock(mutex_);
    heads_.push_back(request.head);
  }
  Reply receive(int /*worker*/, Nanos /*longest_wait*/) override {
    const std::lock_guard lock(mutex_);
    if (answered_ > 0 && heads_.size() < 3) return {};
    return {Reply::Kind::kAnswered, {heads_.at(answered_++), {}}};
  }
  void stop() override {}

 private:
  std::mutex mutex_;
  std::vector<std::string> heads_{""};  // The first reply confirms the plan.
  size_t answered_ = 0;
};

TEST(Workers, HaveTheirNextRequestBeforeTheyReply) {
  WorkerPool pool(std::make_unique<PairingTransport>(), {1, std::chrono::seconds(10), Nanos(0)});
  const WorkerPool::Poll poll = [] { std::this_thread::yield(); };
  pool.start(poll);
  const auto ask = [&](const std::string& head) {
    const WorkerPool::Answer answer = pool.ask({head, {}}, /*alone=*/false, poll);
    EXPECT_EQ(answer.reply.value_or(Parcel()).head, head) << answer.loss;
  };
  const std::jthread other(ask, "one");
  ask("two");
}

TEST(Workers, FillACacheThatStaysWithTheRun) {
  for (const bool is_stream : {false, true}) {
    std::atomic<int> calls = 0;
    std::atomic<int> requests = 0;
    const auto fate = [&] {
      ++requests;
      return Fate::kServes;
    };
    const Dataset numbers = is_stream ? streamed(Dataset::range(9)) : Dataset::range(9);
    const Dataset cached = visiting(numbers, Calls::kParallel, [&](int64_t) { ++calls; }).cache();
    const Dataset remote = cached.with_options({.workers = workers_in_threads(2, fate)});
    EXPECT_EQ(read(remote), read(Dataset::range(9)));
    EXPECT_GT(requests, 0);
    EXPECT_EQ(read(cached), read(Dataset::range(9)));
    EXPECT_EQ(calls, 9);
  }
}

TEST(Workers, ComputeRestoredElementsForABarrier) {
  const Dataset dataset = squares(24).batch(2).ignore_errors().shuffle(6, 1).unbatch();
  ManualRun run(DatasetAccess::stage_of(dataset));
  run.pull(2);
  Iterator resumed = dataset.with_options({.workers = workers_in_threads(2)}).iterator();
  resumed.restore(run.save());
  EXPECT_EQ(read(resumed), from(read(dataset), 2));
}

TEST(Workers, NameAnOpThatTheyLack) {
  std::string plan = serialize_plan(DatasetAccess::stage_of(squares(2))).bytes;
  plan.replace(plan.find("multiply"), 8, "novel_op");
  plan.resize(plan.size() - sizeof(uint64_t));
  Writer checksum;
  checksum.word(hash_bytes(plan));
  ParcelWriter out;
  out.flag(true);
  out.large_string(plan + checksum.take());
  out.count(0);
  EXPECT_TRUE(fails([&] { const WorkerRun run(out.finish(), {}); }, Code::kUnimplemented,
                    {"stage map", "novel_op"}));
}

TEST(Workers, ReportTheirCounts) {
  Iterator iterator =
      squares(50).batch(5).with_options({.workers = workers_in_threads(1)}).iterator();
  read(iterator);
  EXPECT_EQ(iterator.stats().stages[1].ops.at(0).elements, 50);
}

}  // namespace
}  // namespace feedline::test
