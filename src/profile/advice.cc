#include "profile/advice.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "profile/outline.h"
#include "profile/wording.h"

namespace feedline {
namespace {

// Whether `op`, which may be several that are fused, has this part.
bool has_part(std::string_view op, std::string_view part) {
  return text("+{}+", op).find(text("+{}+", part)) != std::string::npos;
}

bool decodes_images(std::string_view op) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"image", "jpeg", "and_crop_jpeg", "png", "gif", "bmp",
                                              "webp"},
      [&](std::string_view format) { return has_part(op, text("decode_{}", format)); });
}

double bytes_each(const OpStats& op) {
  return static_cast<double>(op.bytes) / static_cast<double>(std::max<int64_t>(op.elements, 1));
}

bool may_decode_jpeg(const OpStats& op) {
  return has_part(op.name, "decode_jpeg") || has_part(op.name, "decode_image");
}

// At half of each side, float32 pixels take as many bytes as the decoded ones did.
bool may_halve(const OpStats& resize, const OpStats& decode) {
  return has_part(resize.name, "resize") && may_decode_jpeg(decode) &&
         bytes_each(resize) <= bytes_each(decode);
}

class Adviser {
 public:
  Adviser(const Profile& profile, const Cost& cost)
      : profile_(profile),
        cost_(cost),
        stage_(*profile.stages[cost.stage].stage),
        stats_(profile.stats.stages[cost.stage]),
        name_(name_of(cost.stage)),
        op_(cost.op ? cost.op->name : ""),
        cache_(first_after(stores_elements)) {}

  std::vector<std::string> advise() && {
    on_filling_a_cache();
    on_dropped_elements();
    on_settings();
    // Running ahead gains most where the loop has work of its own, or where threads could share.
    const bool gains_most = profile_.stats.wait_seconds < 0.9 * profile_.stats.seconds ||
                            cost_.kind == Cost::Kind::kKernel || cost_.kind == Cost::Kind::kRead;
    if (gains_most) on_running_ahead();
    on_the_work();
    if (!gains_most) on_running_ahead();
    on_caching();
    on_threads();
    return std::move(advice_);
  }

 private:
  template <class... Args>
  void say(detail::FormatString<Args...> format, const Args&... args) {
    advice_.push_back(text<Args...>(format, args...));
  }

  std::string name_of(int stage) const { return wording::shown(profile_.stats.stages[stage].name); }

  // -1 if there is none.
  int first_after(const std::function<bool(const Stage&)>& matches) const {
    int later = profile_.stages[cost_.stage].consumer;
    while (later >= 0 && !matches(*profile_.stages[later].stage)) {
      later = profile_.stages[later].consumer;
    }
    return later;
  }

  // The flat_map or interleave whose function returns the stage, or -1.
  int enclosing() const {
    for (int at = cost_.stage; profile_.stages[at].consumer >= 0;) {
      const int input = std::exchange(at, profile_.stages[at].consumer);
      const StageProfile& later = profile_.stages[at];
      if (has_inner_dataset(*later.stage) && later.inputs[1] == input) {
        return at;
      }
    }
    return -1;
  }

  bool is_inside(std::string_view kind) const {
    return enclosing() >= 0 && profile_.stages[enclosing()].stage->kind() == kind;
  }

  bool any_op(const std::function<bool(const OpStats&)>& matches) const {
    return std::ranges::any_of(profile_.stats.stages, [&](const StageStats& stage) {
      return std::ranges::any_of(stage.ops, matches);
    });
  }

  bool has_op(std::string_view part) const {
    return any_op([&](const OpStats& op) { return has_part(op.name, part); });
  }

  // How many calls were in progress, on average, while any was.
  double overlap() const {
    const double busy = profile_.stages[cost_.stage].busy_seconds;
    return busy > 0 ? std::max(stats_.seconds / busy, 1.0) : 1;
  }

  void on_filling_a_cache() {
    if (cache_ < 0) return;
    say("This run was filling {}, which keeps these results. A later epoch skips the work for "
        "every element that is stored, so profile one before you change anything.",
        name_of(cache_));
  }

  void on_dropped_elements() {
    const std::optional<Sieve> sieve = sieve_after(profile_, cost_.stage);
    if (!sieve) return;
    const std::string name = name_of(sieve->stage);
    if (profile_.stages[sieve->stage].stage->kind() == "ignore_errors") {
      say("{} drops elements because they fail. Give it log_warning=True to see why.", name);
      return;
    }
    if (sieve->stage != cost_.stage && stage_.kind() == "map") {
      say("Move {} before {}, if it can decide without those results, as from a label or a path. "
          "An element that is dropped first is never computed.",
          name, name_);
    }
    if (cache_ < 0) {
      say("If {} keeps the same elements in every epoch, add cache() after it, or save() them "
          "once and load() those.",
          name);
    }
  }

  void on_settings() {
    if (!profile_.optimize && cost_.kind == Cost::Kind::kKernel) {
      say("Options.optimize is False, so no ops are fused or skipped. Remove that setting: the "
          "bytes stay the same.");
    }
    if (profile_.threads < profile_.pool_threads && profile_.workers == 0 && is_shared()) {
      say("Options.threading.private_threadpool_size holds this iterator to {} of {}. Raise or "
          "remove it.",
          profile_.threads, wording::counted(profile_.pool_threads, "thread"));
    }
    const Stats& stats = profile_.stats;
    if (is_shared() && !is_saturated() && stats.peak_buffered_bytes > stats.ram_budget / 2) {
      say("Reading ahead reached {} of its budget of {}, which can leave threads idle. Raise "
          "Options.autotune.ram_budget.",
          wording::size(static_cast<double>(stats.peak_buffered_bytes)),
          wording::size(static_cast<double>(stats.ram_budget)));
    }
  }

  bool is_shared() const {
    return cost_.kind == Cost::Kind::kKernel || cost_.kind == Cost::Kind::kRead ||
           cost_.kind == Cost::Kind::kPureCode;
  }

  bool is_saturated() const {
    return !runs_on_demand(profile_) && cost_.floor_seconds > 0.7 * profile_.stats.seconds;
  }

  void on_running_ahead() {
    if (!runs_on_demand(profile_)) return;
    say("End the pipeline with prefetch(tf.data.AUTOTUNE). Its Python code runs only when it is "
        "asked to, so nothing is computed while your loop works, and the stages take turns.");
  }

  void on_the_work() {
    switch (cost_.kind) {
      case Cost::Kind::kOrderedCode:
        if (stage_.kind() == "from_generator") {
          on_generator();
        } else {
          on_ordered_code();
        }
        break;
      case Cost::Kind::kPureCode:
        on_pure_code();
        break;
      case Cost::Kind::kStream:
        on_stream();
        break;
      case Cost::Kind::kRead:
        on_read();
        break;
      case Cost::Kind::kKernel:
        if (cost_.op) {
          on_op();
        } else {
          on_copying();
        }
        break;
      case Cost::Kind::kSerialKernel:
        on_serial_kernel();
        break;
      case Cost::Kind::kOrder:
        on_order();
        break;
    }
  }

  void on_tracing() {
    say("Write the function with Feedline's ops, so that it runs natively, with no GIL. If it fell "
        "back to Python, its SlowPathWarning named the line and the reason.");
  }

  void on_generator() {
    // What stands for the function of a flat_map or interleave that could not be traced.
    if (stage_.user_code()[0]->describe().starts_with("Python function")) {
      on_tracing();
      return;
    }
    say("A generator runs on one thread. Have it yield only what names an element, such as a path "
        "or an index, and move the work to a map: a traced one, or Python with "
        "num_parallel_calls.");
    if (enclosing() >= 0 && overlap() < 1.5) {
      say("Only one inner dataset of {} ran at a time. interleave with num_parallel_calls runs "
          "that many generators at once, which helps where they wait or release the GIL.",
          name_of(enclosing()));
    }
    say("If the elements can be reached by index, use Dataset.from_indexable with "
        "num_parallel_calls; if they are arrays in memory, use from_tensor_slices.");
  }

  void on_ordered_code() {
    if (stage_.kind() == "map") {
      say("Without num_parallel_calls, Python code may keep state, so it is called in order on one "
          "thread. If it keeps none, give the map num_parallel_calls=tf.data.AUTOTUNE{}.",
          profile_.workers > 0
              ? ", which also lets it run on the workers"
              : "; if it holds the GIL, also set Options.executor to tf.executors.Processes(n)");
      say("If it does keep state, leave only that part in it, and move the rest to another map.");
    } else {
      say("The Python function of {} is called in order on one thread. Compute what it needs in a "
          "map before it, which can be traced or have num_parallel_calls.",
          name_);
    }
    on_tracing();
  }

  void on_pure_code() {
    if (stage_.kind() == "tokenize") return;
    const bool is_fetch = stage_.function_name() == "from_indexable";
    if (profile_.workers == 0) {
      if (stage_.traits().parallel_calls == 1) {
        say("Its calls come one at a time. Give {} a num_parallel_calls above 1.",
            is_fetch ? "from_indexable" : "the map");
      } else {
        say("On average {:.1f} calls were in progress. If they mostly wait, as for a disk or a "
            "network, give num_parallel_calls a larger number: it may exceed the cores.",
            overlap());
      }
      say("If it computes in Python, threads take turns at the GIL. Set Options.executor to "
          "tf.executors.Processes(n){}.",
          is_fetch ? ", with num_parallel_calls" : "");
    }
    if (!is_fetch) on_tracing();
  }

  void on_stream() {
    if (stage_.kind() == "parquet") {
      say("Read fewer columns: name them in columns=, or select them in a map right after it.");
      return;
    }
    if (!is_inside("interleave")) {
      say("It reads one file at a time. With several files, give it num_parallel_reads, or use "
          "interleave, so that up to 16 are read at once. That changes the order.");
    } else if (overlap() < 8) {
      say("On average {:.1f} files were being read. More shards, and a larger num_parallel_reads "
          "or cycle_length, allow up to 16.",
          overlap());
    }
    say("It gave {} for each second of reading. If the files are compressed, that includes "
        "inflating them: store them plain. If they are remote, keep their blocks on a local disk "
        "with tf.io.set_store_options(cache_dir=...).",
        wording::size(static_cast<double>(stats_.bytes) / cost_.seconds));
  }

  void on_read() {
    if (stores_elements(stage_) || stage_.kind() == "load") {
      if (stores_elements(stage_)) say("In the epoch that fills it, this includes the writing.");
      say("Stored elements come in blocks, so a global_shuffle may read a block for each. shuffle "
          "with a buffer keeps the reads in order. Store the smallest form, such as uint8, on a "
          "local disk; if it fits in memory, follow it with cache().");
      return;
    }
    if (profile_.workers == 0) {
      say("Each read holds a thread until it returns. If the storage is slow or remote, give {} a "
          "large num_parallel_calls, such as 64, to overlap that many.",
          cost_.op && stage_.kind() == "map" ? name_ : "a map after it");
    }
    say("For URLs, tf.io.set_store_options(cache_dir=...) keeps what was read on a local disk.");
    if (cost_.op) {
      say("Many small files cost an open or a round trip each. Pack them into TFRecord or tar "
          "shards, which are read in large blocks.");
    } else {
      say("An indexed record is one read of its own, which suits SSDs. On other storage, shuffle "
          "the files, interleave them and use shuffle, in place of global_shuffle.");
    }
  }

  void on_ratio() {
    say("If the images are JPEGs that are then shrunk to half or less, decode them with "
        "decode_jpeg(ratio=2), 4 or 8. That is cheaper, and changes the pixels slightly.");
  }

  void on_op() {
    const bool keeps_failures =
        profile_.stages[cost_.stage].rewriting == Rewriting::kKeepingFailures;
    const int observer = first_after(&Stage::observes_failures);
    if (decodes_images(op_)) {
      if (any_op([&](const OpStats& op) { return may_halve(op, *cost_.op); })) on_ratio();
      if (keeps_failures && observer >= 0 && has_op("slice")) {
        say("Above {} the whole image is decoded, so that any damage shows. Without that stage, a "
            "JPEG that is only cropped is decoded in part.",
            name_of(observer));
      }
      say("Decoding takes time in step with the stored pixels. Store the images no larger than "
          "the model needs.");
    } else if (has_part(op_, "resize")) {
      say("It makes {} for each element. Resize once, after any crop, to no more pixels than the "
          "model needs, and leave enlarging to the accelerator.",
          wording::size(bytes_each(*cost_.op)));
      if (any_op([&](const OpStats& op) { return may_halve(*cost_.op, op); })) on_ratio();
      say("If it has antialias=True, or a wide filter such as bicubic or lanczos, the default "
          "bilinear is cheaper.");
    } else if (op_.starts_with("parse_") && keeps_failures && observer >= 0) {
      say("Above {} every feature that you name is parsed, even if nothing reads it. Name only "
          "those that you use.",
          name_of(observer));
    } else if (stage_.kind() == "map") {
      say("This op runs natively, and makes {} for each element. Give it less to do: crop or "
          "select before it, or keep a narrower dtype.",
          wording::size(bytes_each(*cost_.op)));
    }
  }

  void on_copying() {
    say("This is the copying of rows into batches, {} so far. Keep them small, for example as "
        "uint8, and convert them on the accelerator.",
        wording::size(static_cast<double>(stats_.bytes)));
  }

  void on_serial_kernel() {
    say("All the ops of {} run in order on one thread, since {}. If {} needs no state, move it to "
        "a map of its own, which runs on every thread.",
        name_,
        stage_.kind() == "scan" ? "each step needs the last one's state"
                                : "it also calls Python code, which may keep state",
        op_);
  }

  void on_order() {
    const int nest = has_inner_dataset(stage_) ? cost_.stage : enclosing();
    if (nest >= 0) {
      const int64_t opened = profile_.stats.stages[profile_.stages[nest].inputs[0]].elements;
      const int64_t given = profile_.stats.stages[nest].elements;
      constexpr int64_t kShortDataset = 100;
      if (opened > 0 && given < kShortDataset * opened) {
        say("{} opens an inner dataset for every {:.3g} elements that it gives. Make them longer; "
            "where they only slice a tensor, use map and unbatch.",
            name_of(nest), static_cast<double>(given) / static_cast<double>(opened));
      }
    }
    const bool is_source = stage_.role() == Stage::Role::kSource;
    say("The order of elements is decided on one thread, so more cores do not help. {}",
        is_source ? text("Let {} give fewer and larger elements, or drop fewer after it.", name_)
                  : text("Send fewer and larger elements through {}: for example, batch before it.",
                         name_));
  }

  void on_caching() {
    const bool is_repeatable_work = cost_.op != nullptr || stage_.kind() == "tokenize";
    if (cache_ >= 0 || !is_repeatable_work || stage_.kind() == "filter") return;
    if (enclosing() >= 0 || sieve_after(profile_, cost_.stage)) return;
    const double bytes = stage_.kind() == "map" ? static_cast<double>(stats_.bytes) : 0;
    const int64_t elements = cost_.op ? cost_.op->elements : 0;
    const bool is_random = stage_.randomness() && stage_.user_code().empty();
    say("{} with cache(), or cache(filename) if they do not fit in memory{}. Stages above a cache "
        "repeat their first epoch, so shuffle, repeat and augment after it.",
        is_random
            ? text("Split {} before its first random op, and keep the first part's results", name_)
            : text("If the results of {} are the same in every epoch, keep them", name_),
        bytes > 0 && elements > 0 && !is_random
            ? text(" (each has {})", wording::size(bytes / static_cast<double>(elements)))
            : "");
  }

  void on_threads() {
    if (!is_saturated()) return;
    if (profile_.workers > 0 && is_shared()) {
      say("The {} had little idle time. Start more, if there are cores for them.",
          wording::counted(profile_.workers, "worker"));
    } else if (cost_.kind == Cost::Kind::kKernel && profile_.threads == profile_.pool_threads) {
      say("Feedline's {} had little idle time, and neither num_parallel_calls nor prefetch adds "
          "any to native ops. Give the process more cores (FEEDLINE_THREADS, CPU affinity and the "
          "container's quota limit them), or use other hosts with tf.executors.Ray(n).",
          wording::counted(profile_.threads, "thread"));
    }
  }

  const Profile& profile_;
  const Cost& cost_;
  const Stage& stage_;
  const StageStats& stats_;
  const std::string name_;
  const std::string op_;
  const int cache_;  // The first after the stage, or -1.
  std::vector<std::string> advice_;
};

}  // namespace

std::optional<Sieve> sieve_after(const Profile& profile, int stage) {
  constexpr int64_t kFewestToTell = 50;
  constexpr double kMostlyDropped = 0.7;
  for (; stage >= 0; stage = profile.stages[stage].consumer) {
    const std::string_view kind = profile.stages[stage].stage->kind();
    if (kind != "filter" && kind != "ignore_errors" && kind != "unique") continue;
    // Each counts what it has read ahead, so its input's count says too much early in a run.
    const StageStats& stats = profile.stats.stages[stage];
    int64_t read = profile.stats.stages[profile.stages[stage].inputs[0]].elements;
    if (kind == "ignore_errors") read = stats.elements + stats.faults;
    const double dropped = 1 - (static_cast<double>(stats.elements) / static_cast<double>(read));
    const bool has_caught_up =
        profile.is_at_end || profile.waits.delivered >= 10 || profile.stats.wait_seconds >= 0.1;
    if (read >= kFewestToTell && dropped >= kMostlyDropped && has_caught_up) {
      return Sieve{stage, dropped};
    }
  }
  return std::nullopt;
}

std::vector<std::string> advice_for(const Profile& profile, const Cost& cost) {
  return Adviser(profile, cost).advise();
}

}  // namespace feedline
