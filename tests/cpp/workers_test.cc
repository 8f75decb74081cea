#include <atomic>
#include <future>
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
  void kill(int /*worker*/) override {}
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

// One worker, which takes a request and hangs. Its successors echo.
class HangingTransport final : public Transport {
 public:
  std::atomic<int> sends = 0;

  explicit HangingTransport(bool blocks_second_send) : blocks_second_send_(blocks_second_send) {}

  void start(int /*worker*/) override { owed_ = 1; }
  void send(int /*worker*/, const Parcel& /*request*/) override {
    const int number = ++sends;
    if (number == 2 && blocks_second_send_) is_killed_.wait(false);
    if (number > 2) ++owed_;
  }
  Reply receive(int /*worker*/, Nanos /*longest_wait*/) override {
    if (owed_ > 0) {
      --owed_;
      return {Reply::Kind::kAnswered};
    }
    while (sends == 1) std::this_thread::yield();
    return {};
  }
  void kill(int /*worker*/) override {
    is_killed_ = true;
    is_killed_.notify_all();
  }
  void stop() override {}

 private:
  const bool blocks_second_send_;
  std::atomic<int> owed_ = 0;
  std::atomic<bool> is_killed_ = false;
};

TEST(Workers, ThatHangAreReplacedWhileASendWaitsForThem) {
  WorkerPool pool(std::make_unique<HangingTransport>(true), {1, Nanos(1), Nanos(0)});
  const WorkerPool::Poll poll = [] {};
  pool.start(poll);
  const auto is_answered = [&] { return pool.ask({}, /*alone=*/false, poll).reply.has_value(); };
  std::future<bool> other = std::async(std::launch::async, is_answered);
  const bool own = is_answered();
  EXPECT_NE(own, other.get());
}

TEST(Workers, ThatAreStoppedLeaveNoRequestWaitingForItsTurn) {
  auto transport = std::make_unique<HangingTransport>(false);
  const std::atomic<int>& sends = transport->sends;
  WorkerPool pool(std::move(transport), {1, std::chrono::hours(1), Nanos(0)});
  const WorkerPool::Poll poll = [] { std::this_thread::yield(); };
  pool.start(poll);
  const auto ask = [&] { EXPECT_THROW(pool.ask({}, /*alone=*/false, poll), Cancelled); };
  const std::jthread one(ask);
  const std::jthread two(ask);
  while (sends < 2) std::this_thread::yield();
  pool.stop();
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
