// The diagnosis of runs whose times are made up, and the log of waiting.

#include <fstream>
#include <numeric>
#include <sstream>

#include "api/access.h"
#include "profile/diagnosis.h"
#include "profile/wording.h"
#include "runtime/iteration.h"
#include "stages/stages.h"
#include "support.h"

namespace feedline::test {
namespace {

// Ten seconds on eight threads, all of which the consumer waited, and no work yet.
class MadeUpRun {
 public:
  explicit MadeUpRun(const Dataset& dataset)
      : profile(Iteration(DatasetAccess::stage_of(dataset), Options(), EpochChoice()).profile()) {
    profile.threads = profile.pool_threads = 8;
    profile.waits.delivered = 100;
    profile.waits.seconds = profile.stats.seconds = 10;
    wait(10, 0.01);
    for (StageStats& stage : profile.stats.stages) stage.elements = 100;
  }

  void wait(double in_all, double at_first) {
    profile.waits.waited = profile.stats.wait_seconds = in_all;
    profile.waits.first_wait = at_first;
  }

  void work(int stage, double seconds, const std::string& op = "") {
    profile.stats.stages[stage].seconds += seconds;
    if (!op.empty()) profile.stats.stages[stage].ops.push_back({op, 100, 1000, seconds});
  }

  std::string blamed() const {
    const Bottleneck found = diagnose(profile);
    return found.stage.substr(0, found.stage.find('(')) + "/" + found.op;
  }

  bool says(const std::string& part) const {
    const Bottleneck found = diagnose(profile);
    return (found.summary + joined(found.advice)).find(part) != std::string::npos;
  }

  Profile profile;
};

Dataset with_native_map(const Dataset& numbers) {
  return numbers.map([](const Exprs& x) { return Exprs{x[0] + 1}; });
}

TEST(Diagnosis, WeighsWorkByTheThreadsThatItHas) {
  MadeUpRun run(with_native_map(generate(100)).prefetch(kAutotune));
  run.work(0, 9.5);
  run.work(1, 30, "decode_jpeg");
  EXPECT_EQ(run.blamed(), "from_generator#0/");
  run.profile.threads = run.profile.pool_threads = 3;
  run.profile.stats.stages[0].seconds = 5;
  EXPECT_EQ(run.blamed(), "map#1/decode_jpeg");
  EXPECT_TRUE(run.says("3 threads had little idle time"));
}

TEST(Diagnosis, KnowsThatStagesTakeTurnsOnDemand) {
  MadeUpRun run(with_native_map(generate(100)));
  run.work(0, 2);
  run.work(1, 7.5, "resize");
  EXPECT_EQ(run.blamed(), "map#1/resize");
  EXPECT_TRUE(run.says("End the pipeline with prefetch"));
  EXPECT_FALSE(run.says("little idle time"));
}

TEST(Diagnosis, SuggestsARatioOnlyWhereImagesAreResized) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.work(1, 60, "decode_jpeg+slice");
  EXPECT_FALSE(run.says("ratio=2"));
  run.work(1, 15, "resize+cast");
  EXPECT_EQ(run.blamed(), "map#1/decode_jpeg+slice");
  EXPECT_TRUE(run.says("80% of the pipeline's work, at 600 ms an element"));
  EXPECT_TRUE(run.says("ratio=2"));
}

TEST(Diagnosis, SuggestsARatioForAResizeOnlyIfItShrinksJpegs) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.work(1, 60, "resize");
  EXPECT_TRUE(run.says("It makes 10 B for each element"));
  EXPECT_FALSE(run.says("ratio=2"));
  run.work(1, 15, "decode_jpeg");
  EXPECT_TRUE(run.says("ratio=2"));
  run.profile.stats.stages[1].ops[0].bytes *= 4;
  EXPECT_FALSE(run.says("ratio=2"));
}

TEST(Diagnosis, TellsSlowReadsFromSlowOps) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.work(1, 70, "read_file");
  run.work(1, 8, "decode_jpeg");
  EXPECT_EQ(run.blamed(), "map#1/read_file");
  EXPECT_TRUE(run.says("large num_parallel_calls"));
  EXPECT_FALSE(run.says("more cores"));
}

TEST(Diagnosis, DoesNotBlameThePipelineForItsStart) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.work(1, 30, "resize");
  run.wait(3, 2.9);
  EXPECT_EQ(run.blamed(), "/");
  EXPECT_TRUE(run.says("The pipeline is not the bottleneck"));
  EXPECT_TRUE(run.says("The first element took 2.90 s"));
  run.wait(3, 0.1);
  EXPECT_EQ(run.blamed(), "map#1/resize");
}

TEST(Diagnosis, BlamesNoStageForTheCostOfWorkers) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.profile.workers = 2;
  run.work(1, 0.5, "add");
  EXPECT_EQ(run.blamed(), "/");
  EXPECT_TRUE(run.says("remove Options.executor"));
  run.work(1, 18, "resize");
  EXPECT_EQ(run.blamed(), "map#1/resize");
  EXPECT_TRUE(run.says("2 workers had little idle time"));
}

TEST(Diagnosis, LooksPastTheStartOfWorkers) {
  MadeUpRun run(with_native_map(Dataset::range(100)));
  run.profile.workers = 2;
  run.wait(10, 8.5);
  run.work(1, 2.8, "resize");
  EXPECT_EQ(run.blamed(), "map#1/resize");
  EXPECT_TRUE(diagnose(run.profile).advice[0].starts_with("The first element took 8.50 s"));
}

// The advice on slow reads rests on this.
TEST(Diagnosis, ParallelCallsOfAMapThatReadsGetThreads) {
  const StagePtr numbers = DatasetAccess::stage_of(Dataset::range(1));
  const auto threads_for = [&](bool reads) {
    const OpenTrace trace(Trace::begin("load", numbers->spec()));
    const Exprs path = call_op("as_string", trace.arguments());
    const TracedFunction function = trace.finish(reads ? call_op("read_file", path) : path);
    return stages::map(numbers, function, 32)->traits().parallel_calls;
  };
  EXPECT_EQ(threads_for(true), 32);
  EXPECT_EQ(threads_for(false), 0);
}

TEST(WaitLog, KeepsEveryWaitInItsPlaceAsSlicesMerge) {
  WaitLog log;
  const auto at = [](int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); };
  for (int second = 0; second < 1000; second += 2) {
    log.begin_wait(at(second));
    log.begin_wait(at(second));  // A second thread.
    log.end_wait(at(second + 1));
    log.end_wait(at(second + 1));
  }
  log.begin_wait(at(3000));
  const WaitHistory history = log.read(at(4000));
  const std::vector<double>& slices = history.waited_in_slice;
  EXPECT_EQ(history.seconds, 4000);
  EXPECT_EQ(history.waited, 1500);
  EXPECT_NEAR(std::accumulate(slices.begin(), slices.end(), 0.0), 1500, 1e-6);
  ASSERT_GE(slices.size(), 64);
  EXPECT_LE(slices.size(), 128);
  EXPECT_NEAR(slices[3], history.slice_seconds / 2, 1);
  EXPECT_EQ(slices[slices.size() / 2], 0);
  EXPECT_EQ(slices[slices.size() - 2], history.slice_seconds);
}

TEST(Wording, EscapesWhatIsNotPlainText) {
  EXPECT_EQ(wording::shown("é\xff\xe2\x82 \n\xc2\x9b\xed\xa0\x80"),
            R"(é\xff\xe2\x82 \x0a\u009b\xed\xa0\x80)");
  EXPECT_EQ(wording::shown("ééé", 3), "éé...");
  EXPECT_EQ(wording::shown("s3://me:secret@bucket", 10), "s3://***@b...");
}

TEST(Report, IsWrittenByThePublicIterator) {
  Iterator iterator = Dataset::range(10).batch(2).iterator();
  read(iterator);
  const std::string path = write_file("report.html", "old");
  iterator.report(path);
  std::stringstream page;
  page << std::ifstream(path).rdbuf();
  EXPECT_TRUE(page.str().starts_with("<!DOCTYPE html>"));
  EXPECT_NE(page.str().find(iterator.stats().bottleneck.summary), std::string::npos);
}

}  // namespace
}  // namespace feedline::test
