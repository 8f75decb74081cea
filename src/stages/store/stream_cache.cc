// A file cache over a stream. Its recipes are positions, whether or not they are stored yet, so a
// state means the same for a cold cache and a warm one.

#include <algorithm>

#include "base/fail.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/store_key.h"
#include "plan/workspace.h"
#include "stages/node_form.h"
#include "stages/store/cache_site.h"
#include "stages/store/stream_fill.h"

namespace feedline::stages {
namespace {

// Later stages have been built for the length that the cache had then.
void require_length(int64_t length, const store::CacheFolder::Reach& reach) {
  if (reach.end <= length && (reach.end == length || !reach.is_final)) return;
  fail(Code::kFailedPrecondition,
       "it had {} elements when the dataset was built, and its input has changed since; build the "
       "dataset again",
       length);
}

// A recipe's payload is the StreamFill of its pass, or null for that of the run's first.
class StreamCacheForm final : public NodeForm {
 public:
  StreamCacheForm(Node& node, CacheSite& site) : NodeForm(node), site_(site) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;

  // For a pass that starts now. The run's first checks the source files.
  Ref<StreamFill> begin_pass(Workspace& workspace) const {
    std::unique_lock opening(opening_, std::defer_lock);
    workspace.poll_until([&] { return opening.try_lock(); });
    if (latest_ && latest_->suits_new_pass() && rejoin(latest_)) return latest_;
    const Counters::Busy busy(node().counters());
    for (latest_ = {}; !latest_; latest_ = site_.join_fill(folder_)) {
      if (folder_ && !folder_->is_outdated()) continue;
      folder_ = site_.open(hash_seeds(node()), [&] { workspace.checkpoint(); });
    }
    adopt(latest_);
    return latest_;
  }

  // For recipes that no cursor of this run made.
  Ref<StreamFill> any_pass(Workspace& workspace) const {
    Ref<StreamFill> fill = first_joined();
    return fill ? fill : begin_pass(workspace);
  }

  // The run may have been paused. Returns false if the prefix was dropped meanwhile.
  bool rejoin(const Ref<StreamFill>& fill) const {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(joined_, fill.get(), &Ref<StreamFill>::get) > 0) return true;
    if (!fill->join()) return false;
    joined_.push_back(fill);
    return true;
  }

  void on_stop() override {
    blocks.clear();
    leave_all();
  }

  mutable store::BlockCache blocks;
  std::atomic<int64_t> expected_length{-1};

 private:
  void leave_all() const {
    std::unique_lock lock(mutex_);
    const std::vector<Ref<StreamFill>> joined = std::exchange(joined_, {});
    lock.unlock();
    for (const Ref<StreamFill>& fill : joined) fill->leave(node());
  }

  Ref<StreamFill> first_joined() const {
    const std::lock_guard lock(mutex_);
    return joined_.empty() ? Ref<StreamFill>() : joined_.front();
  }

  // Takes over a fill that was joined for this run, and lets go of those that it has done with.
  void adopt(const Ref<StreamFill>& fill) const {
    std::vector<Ref<StreamFill>> spent;
    std::unique_lock lock(mutex_);
    for (Ref<StreamFill>& old : std::exchange(joined_, {})) {
      (old->is_unique() ? spent : joined_).push_back(std::move(old));
    }
    joined_.push_back(fill);
    lock.unlock();
    for (const Ref<StreamFill>& old : spent) old->leave(node());
    if (node().runtime().is_stopping()) {  // on_stop() may be over.
      leave_all();
      throw Cancelled();
    }
  }

  CacheSite& site_;
  mutable std::mutex opening_;  // Only ever tried.
  mutable std::shared_ptr<store::CacheFolder> folder_;
  mutable Ref<StreamFill> latest_;
  mutable std::mutex mutex_;
  mutable std::vector<Ref<StreamFill>> joined_;
};

class StreamCacheEvaluator final : public Evaluator {
 public:
  StreamCacheEvaluator(const StreamCacheForm& form, Workspace& workspace)
      : form_(form), workspace_(workspace), reader_(form.blocks, form.node().stage().spec()) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    try {
      if (recipe.payload && recipe.payload.get() != fill_.get()) {
        use(share(static_cast<StreamFill&>(*recipe.payload)));
      } else if (!fill_) {
        use(form_.any_pass(workspace_));
      }
      read(recipe.position, out);
      workspace_.count_time(form_.node(), reader_.take_time());
    } catch (...) {
      std::rethrow_exception(capture_error(form_.node().label()));
    }
  }

  void flush() override {
    reader_.rest();
    fill_ = {};
  }

 private:
  void use(Ref<StreamFill> fill) {
    if (const int64_t expected = form_.expected_length; expected >= 0) {
      // The folder is a new one if a state has brought other seeds, or a source has changed.
      if (!fill->reach().is_final)
        fill->extend(form_.node(), expected + 1, expected + 1, workspace_);
      require_length(expected, fill->reach());
    }
    reader_.rest();
    fill_ = std::move(fill);
  }

  void read(int64_t position, std::span<Slot> out) {
    for (int repairs = 0; !reader_.read(fill_->folder_of(position), position, out);) {
      if (const std::exception_ptr error = fill_->error_at(position)) std::rethrow_exception(error);
      const auto [end, is_final] = fill_->reach();
      if (position >= end && is_final) {
        fail(Code::kDataLoss, "its input now ends before element {}, which the state needs",
             position);
      }
      if (position >= end) {
        fill_->extend(form_.node(), position + 1, position + 1, workspace_);
      } else if (++repairs > kMostRepairs || !fill_->repair(form_.node(), position, workspace_)) {
        // Another thread may have stored it just after the look.
        if (reader_.read(fill_->folder_of(position), position, out)) return;
        fail(Code::kDataLoss, "element {} is lost from '{}', and the next pass starts afresh{}{}",
             position, fill_->folder_of(position).path(), reader_.damage().empty() ? "" : ": ",
             reader_.damage());
      }
    }
  }

  static constexpr int kMostRepairs = 3;

  const StreamCacheForm& form_;
  Workspace& workspace_;
  CacheReader reader_;
  Ref<StreamFill> fill_;
};

std::unique_ptr<Evaluator> StreamCacheForm::evaluator(Workspace& workspace) const {
  return std::make_unique<StreamCacheEvaluator>(*this, workspace);
}

class ExtendStream final : public Job {
 public:
  // `pass` is null before the cursor's first job.
  ExtendStream(const StreamCacheForm& form, Ref<StreamFill> pass, int64_t first, size_t count)
      : Job(Lane::kIo, form.node()),
        fill(std::move(pass)),
        form_(form),
        least_(first + 1),
        most_(first + static_cast<int64_t>(count)) {}

  Ref<StreamFill> fill;
  std::exception_ptr failure;

 private:
  void run(Workspace& workspace) override {
    if (!is_wanted()) return;
    try {
      if (!fill) fill = form_.begin_pass(workspace);
      fill->extend(node(), least_, most_, workspace);
    } catch (...) {
      failure = capture_error(node().label());
    }
  }

  const StreamCacheForm& form_;
  int64_t least_;
  int64_t most_;
};

class StreamCacheCursor final : public Cursor {
 public:
  explicit StreamCacheCursor(const StreamCacheForm& form) : form_(form) {}

 private:
  // A cache that cannot be written ends the run, so that no ignore_errors can hide it.
  Flow advance(Recipes& out, size_t limit) override {
    if (job_ && job_->is_done()) {
      const std::shared_ptr<ExtendStream> done = std::exchange(job_, nullptr);
      if (done->failure) std::rethrow_exception(done->failure);
      fill_ = done->fill;
    }
    if (fill_) {
      if (!form_.rejoin(fill_))
        fail(Code::kFailedPrecondition, "its unfinished prefix was dropped");
      const auto [end, is_final] = fill_->reach();
      if (const Stage& cache = form_.node().stage();
          cache.cardinality() != cache.input().cardinality()) {
        in_context(form_.node().label(),
                   [&] { require_length(cache.cardinality(), fill_->reach()); });
      }
      for (; limit > 0 && next_ < end; --limit, ++next_) {
        const std::exception_ptr error = fill_->error_at(next_);
        out.push_back(error ? hold({{}, error})
                            : Recipe{.form = &form_, .position = next_, .payload = fill_});
      }
      if (is_final && next_ >= end && !job_) return Flow::kEnd;
      if (limit == 0) return Flow::kMore;
    }
    if (!job_) {
      job_ = std::make_shared<ExtendStream>(form_, fill_, next_, limit);
      form_.node().runtime().executor().submit(job_);
    }
    return Flow::kWait;
  }

  void save_state(RecipeWriter& out) const override { out.count(next_); }
  void restore_state(RecipeReader& in) override { next_ = in.index(INT64_MAX - kMaxPull); }

  const StreamCacheForm& form_;
  Ref<StreamFill> fill_;
  std::shared_ptr<ExtendStream> job_;
  int64_t next_ = 0;
};

}  // namespace

CursorPtr open_stream_cache(Node& cache, CacheSite& site) {
  return std::make_unique<StreamCacheCursor>(cache.state<StreamCacheForm>(site));
}

void gather_stream(Node& cache, CacheSite& site, std::optional<int64_t> length,
                   std::span<const int64_t> positions, Recipes& out) {
  auto& form = cache.state<StreamCacheForm>(site);
  if (length) form.expected_length = *length;
  append_positions(&form, positions, out);
}

}  // namespace feedline::stages
