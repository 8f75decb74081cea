// Replicas as threads, which agree through a store in memory.

#include <map>
#include <mutex>
#include <thread>

#include "support.h"

namespace feedline::test {
namespace {

struct MemoryStore {
  std::mutex mutex;
  std::map<std::string, std::string> values;
};

class MemoryGroup final : public ProcessGroup {
 public:
  MemoryGroup(const Replica& self, MemoryStore& store) : ProcessGroup(self, 30), store_(store) {}

  void put(const std::string& key, const std::string& value) override {
    const std::lock_guard lock(store_.mutex);
    store_.values[key] = value;
  }
  std::optional<std::string> get(const std::string& key) override {
    const std::lock_guard lock(store_.mutex);
    const auto found = store_.values.find(key);
    return found == store_.values.end() ? std::nullopt : std::optional(found->second);
  }
  void erase(const std::string& key) override {
    const std::lock_guard lock(store_.mutex);
    store_.values.erase(key);
  }

 private:
  MemoryStore& store_;
};

class Replicas : public testing::Test {
 protected:
  void SetUp() override { set_seed(std::nullopt); }

  Options options_of(const Replica& replica) {
    return {.group = std::make_shared<MemoryGroup>(replica, store_)};
  }

  // What `body` gives on each replica. They must leave nothing in the store.
  Texts on_each(int64_t count, const std::function<std::string(Replica, const Options&)>& body) {
    Texts results(count);
    {
      std::vector<std::jthread> threads;
      threads.reserve(count);
      for (int64_t rank = 0; rank < count; ++rank) {
        threads.emplace_back([&, rank] {
          try {
            results[rank] = body({count, rank}, options_of({count, rank}));
          } catch (const Error& error) {
            results[rank] = error.what();
          }
        });
      }
    }
    EXPECT_TRUE(store_.values.empty());
    return results;
  }

  MemoryStore store_;
};

constexpr Distribution kPadBySource{.by = Distribution::By::kSource};
constexpr Distribution kDropBySource{Distribution::Remainder::kDrop, Distribution::By::kSource};

// By source, replica 0 of 2 has 0 to 10, and replica 1 only 1 and 3.
Dataset lopsided() {
  return Dataset::range(12).filter([](const Exprs& x) { return x[0] % 2 * x[0] < 4; }).batch(4);
}

TEST_F(Replicas, AdoptOneSeed) {
  const Texts rows = on_each(2, [](Replica replica, const Options& options) {
    const Dataset batches = Dataset::range(40).shuffle(40).batch(2).with_options(options);
    return joined(read(batches.distribute(replica, {Distribution::Remainder::kDrop})));
  });
  Texts all = words(joined(rows));
  std::ranges::sort(all);
  EXPECT_EQ(std::ranges::unique(all).begin() - all.begin(), 40);
}

TEST_F(Replicas, PadUntilTheLastEndsAndResumeAnywhere) {
  const std::vector<Texts> wanted = {words("[0,2]:[1,1] [4,6]:[1,1] [8,10]:[1,1]"),
                                     words("[1,3]:[1,1] [4,4]:[0,0] [8,8]:[0,0]")};
  for (size_t stop = 0; stop <= 3; ++stop) {
    const Texts got = on_each(2, [&](Replica replica, const Options& options) {
      const Dataset own = lopsided().distribute(replica, kPadBySource).with_options(options);
      Iterator first = own.iterator();
      Texts all = read(first, stop);
      Iterator second = own.iterator();
      second.restore(first.save());
      std::ranges::copy(read(second), std::back_inserter(all));
      return joined(all);
    });
    EXPECT_EQ(got, (Texts{joined(wanted[0]), joined(wanted[1])})) << "stopped after " << stop;
  }
}

TEST_F(Replicas, DropFromTheFirstThatEnds) {
  const Texts got = on_each(2, [](Replica replica, const Options& options) {
    return joined(read(lopsided().distribute(replica, kDropBySource).with_options(options)));
  });
  EXPECT_EQ(got, (Texts{"[0,2]", "[1,3]"}));
}

TEST_F(Replicas, AllNameADifference) {
  const auto first_errors = [&](int64_t size_of_last, int64_t epoch_of_last) {
    return on_each(3, [&](Replica replica, const Options& options) {
      const bool is_last = replica.rank == 2;
      const Dataset batches = Dataset::range(9).batch(is_last ? size_of_last : 3);
      return show(next_of(
          *std::make_unique<Iterator>(batches.distribute(replica).with_options(options).iterator(
              is_last ? epoch_of_last : 0))));
    });
  };
  const std::string opening = "distribute: the replicas disagree: ";
  EXPECT_EQ(first_errors(6, 0),
            Texts(3, opening + "their pipelines differ: stage #1 is batch(6) on replica 2, but "
                               "batch(3) on replica 0"));
  EXPECT_EQ(first_errors(3, 1),
            Texts(3, opening + "replica 0 is in epoch 0, and replica 2 in epoch 1"));
}

TEST_F(Replicas, GiveUpOnOneThatIsMissingAndGoOnWhenItComes) {
  Options options = options_of({2, 0});
  options.stall_timeout = 0.01;
  const Dataset batches = Dataset::range(2).batch(2);
  Iterator early = batches.distribute({2, 0}).with_options(options).iterator();
  EXPECT_TRUE(fails([&] { early.next(); }, Code::kDeadlineExceeded, {"for replica 1 to start"}));

  const std::jthread late([&] {
    EXPECT_EQ(read(batches.distribute({2, 1}).with_options(options_of({2, 1}))), Texts{"[1]:[1]"});
  });
  Texts got;
  EXPECT_TRUE(eventually(
      [&] { return !fails([&] { got = read(early, 1); }, Code::kDeadlineExceeded, {}); }));
  EXPECT_EQ(got, Texts{"[0]:[1]"});
}

TEST_F(Replicas, StopWaitingWhenClosed) {
  Iterator waiting = lopsided().distribute({2, 1}).with_options(options_of({2, 1})).iterator();
  const std::jthread closer([&] {
    EXPECT_TRUE(eventually([&] {
      const std::lock_guard lock(store_.mutex);
      return !store_.values.empty();
    }));
    waiting.close();
  });
  EXPECT_FALSE(waiting.next());
}

}  // namespace
}  // namespace feedline::test
