#include "profile/diagnosis.h"

#include <algorithm>

#include "base/fail.h"
#include "profile/advice.h"
#include "profile/costs.h"
#include "profile/wording.h"

namespace feedline {
namespace {

using wording::duration;
using wording::percent;

// A consumer that waits for less of its time has little to gain from a faster pipeline.
constexpr double kSlightWaiting = 0.1;

std::string shown_name(const Profile& profile, int stage) {
  return wording::shown(profile.stats.stages[stage].name);
}

std::string shown_cost(const Profile& profile, const Cost& cost) {
  std::string stage = shown_name(profile, cost.stage);
  if (!cost.op) return stage;
  const bool is_code = cost.kind == Cost::Kind::kOrderedCode || cost.kind == Cost::Kind::kPureCode;
  if (!is_code) return text("{} in {}", wording::shown(cost.op->name), stage);
  return text("the code that {} calls", stage);
}

std::string how_long_it_waited(const Stats& stats) {
  return text("Your loop waited for data for {} of {}.",
              percent(stats.wait_seconds / stats.seconds), duration(stats.seconds));
}

// The share of its time that the consumer waited, once it had its first element.
double later_waiting(const WaitHistory& waits) {
  const double later = waits.seconds - waits.first_wait;
  return later > 0 ? (waits.waited - waits.first_wait) / later : 0;
}

bool was_kept_fed(const WaitHistory& waits) {
  const bool start_is_minor = waits.first_wait < waits.seconds / 2;
  return start_is_minor && later_waiting(waits) < kSlightWaiting;
}

void advise_on_the_start(const Profile& profile, std::vector<std::string>& advice) {
  const WaitHistory& waits = profile.waits;
  if (waits.delivered < 2 || waits.first_wait < kSlightWaiting * waits.seconds ||
      waits.first_wait < waits.waited / 2) {
    return;
  }
  std::string cause;
  for (int number = 0; const StageProfile& each : profile.stages) {
    const bool buffers = each.stage->kind() == "shuffle" && !each.stage->input().traits().indexable;
    if (buffers && profile.stats.stages[number].wait_seconds > waits.first_wait / 2) {
      cause = text(" {} has to fill its buffer first; a smaller one starts sooner.",
                   shown_name(profile, number));
    }
    ++number;
  }
  if (profile.workers > 0) cause += " Each iterator starts its own workers.";
  const bool is_most_of_the_run = profile.workers > 0 && waits.first_wait > waits.seconds / 2;
  advice.insert(
      is_most_of_the_run ? advice.begin() : advice.end(),
      text("The first element took {}.{} One iterator over repeat() pays for its start only once.",
           duration(waits.first_wait), cause));
}

// Where elements are tiny, handing them over costs more than making them.
bool advise_on_batching(const Profile& profile, std::vector<std::string>& advice) {
  constexpr double kQuickElement = 5e-6;
  const WaitHistory& waits = profile.waits;
  const double each = waits.seconds / static_cast<double>(std::max<int64_t>(waits.delivered, 1));
  if (waits.delivered < 1000 || each > kQuickElement) return false;
  advice.push_back(text(
      "An element arrives every {}, so much of the time goes to handing each one to your loop. "
      "Make them fewer and larger with batch.",
      duration(each)));
  return true;
}

Bottleneck blame_the_consumer(const Profile& profile, const Cost& top) {
  const Stats& stats = profile.stats;
  Bottleneck found;
  found.summary = "The pipeline is not the bottleneck. " + how_long_it_waited(stats);
  if (stats.wait_seconds >= kSlightWaiting * stats.seconds) {
    found.summary +=
        text(" After the first element it waited for {}.", percent(later_waiting(profile.waits)));
  }
  if (!advise_on_batching(profile, found.advice)) {
    found.advice.push_back(text(
        "A faster pipeline would save {} at most. The other {} passed between calls of next(), so "
        "look at your own step.",
        duration(stats.wait_seconds), duration(stats.seconds - stats.wait_seconds)));
  }
  if (top.floor_seconds > 0.5 * stats.seconds) {
    found.advice.push_back(
        text("If your step gets faster, {} will be the next limit.", shown_cost(profile, top)));
  }
  const bool is_code = top.kind == Cost::Kind::kOrderedCode || top.kind == Cost::Kind::kPureCode;
  if (is_code && profile.workers == 0 && top.floor_seconds > 0.3 * stats.seconds) {
    found.advice.push_back(
        text("{} was running for much of the time. If it holds the GIL, it slows the Python code "
             "of your step, which does not count as waiting.",
             shown_name(profile, top.stage)));
  }
  advise_on_the_start(profile, found.advice);
  return found;
}

// A call or a read is counted when it returns, so one that hangs has no time yet.
int stage_that_hangs(const Profile& profile) {
  for (int number = 0; const StageProfile& each : profile.stages) {
    const bool is_own = each.stage->role() == Stage::Role::kSource ||
                        (!each.stage->user_code().empty() && profile.workers == 0);
    if (is_own && each.busy_seconds > profile.stats.wait_seconds / 2 &&
        each.busy_seconds > 2 * profile.stats.stages[number].seconds) {
      return number;
    }
    ++number;
  }
  return -1;
}

Bottleneck blame_a_call(const Profile& profile, int stage) {
  const std::vector<UserCodePtr> code = profile.stages[stage].stage->user_code();
  Bottleneck found;
  found.stage = profile.stats.stages[stage].name;
  found.summary = text("{} The bottleneck is {}, which spent {} waiting for {} to return.",
                       how_long_it_waited(profile.stats), shown_name(profile, stage),
                       duration(profile.stages[stage].busy_seconds),
                       code.empty() ? "a read" : wording::shown(code[0]->describe()));
  found.advice.emplace_back(
      code.empty()
          ? "Check the storage. Options.stall_timeout turns such a wait into an error."
          : "Look for what it blocks on, such as a lock, a queue, a socket, or another "
            "thread that holds the GIL. Options.stall_timeout turns a stall into an error.");
  return found;
}

// The consumer waited for much longer than the stages worked.
Bottleneck blame_no_stage(const Profile& profile, const Cost& top, double work) {
  Bottleneck found;
  found.summary = text("{} No stage is to blame: together they worked for only {}",
                       how_long_it_waited(profile.stats), duration(work));
  found.summary += work > 0 ? text(", most of all {}.", shown_cost(profile, top)) : ".";
  std::vector<std::string>& advice = found.advice;
  for (int number = 0; const StageProfile& each : profile.stages) {
    if (stores_elements(*each.stage) && each.busy_seconds > profile.stats.wait_seconds / 2) {
      advice.push_back(text(
          "{} was being filled or checked. Where another iterator began to fill it, the work above "
          "it counts for that one.",
          shown_name(profile, number)));
    }
    ++number;
  }
  if (profile.workers > 0) {
    advice.emplace_back(
        "Starting workers, and sending them work and getting results back, count for no stage. "
        "For so little work, threads are faster: remove Options.executor.");
  }
  if (const auto& sharing = profile.plan->sharing(); sharing && sharing->replica.count > 1) {
    advice.emplace_back(
        "Replicas wait for each other at the start, and where they vote on the end. Look at the "
        "reports of the others.");
  }
  advise_on_batching(profile, advice);
  if (runs_on_demand(profile)) {
    advice.emplace_back(
        "Each element is asked of another thread, which has to wake first. End the pipeline with "
        "prefetch(tf.data.AUTOTUNE), so that its Python code may run ahead.");
  }
  if (advice.empty()) {
    if (profile.stats.seconds < 1) {
      advice.emplace_back(
          "Profile a longer run. In a short one, samples can miss most of the work.");
    }
    advice.emplace_back(
        "The rest went to waking threads, to waiting for a core, or to a read that has not "
        "returned. Check whether other work keeps the cores busy.");
  }
  advise_on_the_start(profile, advice);
  return found;
}

Bottleneck blame_a_cost(const Profile& profile, const Cost& top, double work) {
  const StageStats& stage = profile.stats.stages[top.stage];
  const int64_t elements = top.op ? top.op->elements : stage.elements;
  Bottleneck found{stage.name, top.op ? top.op->name : "", "", advice_for(profile, top)};
  found.summary = text("{} The bottleneck is {}, with {} of the pipeline's work",
                       how_long_it_waited(profile.stats), shown_cost(profile, top),
                       percent(top.seconds / work));
  if (elements > 0) {
    found.summary +=
        text(", at {} an element", duration(top.seconds / static_cast<double>(elements)));
  }
  found.summary += ".";
  if (const std::optional<Sieve> sieve = sieve_after(profile, top.stage)) {
    found.summary += text(" {} drops {} of the elements.", shown_name(profile, sieve->stage),
                          percent(sieve->dropped));
  }
  advise_on_the_start(profile, found.advice);
  return found;
}

Bottleneck blame_the_pipeline(const Profile& profile, const std::vector<Cost>& costs) {
  // Stages that worked for less than this share of the waiting do not explain it.
  constexpr double kLeastExplained = 0.25;
  if (const int stage = stage_that_hangs(profile); stage >= 0) return blame_a_call(profile, stage);
  double work = 0;
  for (const Cost& cost : costs) work += cost.seconds;
  const WaitHistory& waits = profile.waits;
  bool is_explained = work > kLeastExplained * waits.waited;
  if (profile.workers > 0) {
    // They take long to start whatever they are to do, so that counts for little.
    const double waited = waits.waited - (0.9 * waits.first_wait);
    is_explained = costs[0].floor_seconds > kLeastExplained * waited;
  }
  return is_explained ? blame_a_cost(profile, costs[0], work)
                      : blame_no_stage(profile, costs[0], work);
}

}  // namespace

Bottleneck diagnose(const Profile& profile) {
  if (profile.stats.seconds <= 0) {
    return {"",
            "",
            "Nothing has been read yet.",
            {"Take some elements from this iterator first. Its work starts at the first next()."}};
  }
  const std::vector<Cost> costs = costs_of(profile);
  Bottleneck found = was_kept_fed(profile.waits) ? blame_the_consumer(profile, costs[0])
                                                 : blame_the_pipeline(profile, costs);
  constexpr int64_t kFewestToJudge = 5;
  if (!profile.is_at_end && profile.waits.delivered > 0 &&
      profile.waits.delivered < kFewestToJudge) {
    found.advice.insert(
        found.advice.begin(),
        text("This rests on only {}, so it says more of the start than of the run. Read on.",
             wording::counted(profile.waits.delivered, "element")));
  }
  return found;
}

}  // namespace feedline
