// A file cache over indexable input.

#include <mutex>

#include "base/fail.h"
#include "plan/store_key.h"
#include "plan/workspace.h"
#include "stages/node_form.h"
#include "stages/store/cache_site.h"

namespace feedline::stages {
namespace {

using store::CacheFolder;

// Every recipe has one, since a cursor cannot look at the files, and a chunk may prove damaged.
struct SlotSource final : Payload {
  explicit SlotSource(Recipe source) : recipe(std::move(source)) {}

  const Recipe recipe;
};

class SlotCacheForm final : public NodeForm {
 public:
  SlotCacheForm(Node& node, CacheSite& site) : NodeForm(node), site_(site) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;

  // A cache that cannot be written ends the run, so that no ignore_errors can hide it.
  void gather(std::span<const int64_t> positions, Recipes& out) {
    if (has_failed_) {
      const std::lock_guard lock(mutex_);
      is_reported_ = true;
      std::rethrow_exception(failure_);
    }
    node().input().gather(Context(), positions, out);
    for (size_t i = 0; Recipe & recipe : std::span(out).last(positions.size())) {
      Ref<Payload> source = make_ref<SlotSource>(std::move(recipe));
      recipe = {.form = this, .position = positions[i++], .payload = std::move(source)};
    }
  }

  // The first to ask checks the source files, for the whole run.
  CacheFolder& folder(Workspace& workspace) const {
    std::unique_lock opening(opening_, std::defer_lock);
    workspace.poll_until([&] { return opening.try_lock(); });
    if (folder_) return *folder_;
    const Counters::Busy busy(node().counters());
    auto opened = site_.open(hash_seeds(node()), [&] { workspace.checkpoint(); });
    const std::lock_guard lock(mutex_);
    folder_ = std::move(opened);
    return *folder_;
  }

  Element keep(CacheFolder& folder, int64_t position, Element values) const {
    if (has_failed_) return values;
    values = folder.add(position, std::move(values));
    try {
      if (folder.is_due()) folder.flush(false);
    } catch (...) {
      folder.drop_unwritten();
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = capture_error(node().label());
      has_failed_ = true;
    }
    return values;
  }

  void on_stop() override {
    blocks.clear();
    std::unique_lock lock(mutex_);
    const std::shared_ptr<CacheFolder> folder = folder_;
    const std::exception_ptr failure = failure_;
    if (failure && std::exchange(is_reported_, true)) return;
    lock.unlock();
    try {
      if (failure) std::rethrow_exception(failure);
      if (folder) folder->flush();
    } catch (...) {
      report_unwritten(node());
    }
  }

  mutable store::BlockCache blocks;

 private:
  CacheSite& site_;
  mutable std::mutex opening_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<CacheFolder> folder_;  // Set once, under both mutexes.
  mutable std::exception_ptr failure_;
  mutable std::atomic<bool> has_failed_{false};
  bool is_reported_ = false;
};

class SlotCacheEvaluator final : public Evaluator {
 public:
  SlotCacheEvaluator(const SlotCacheForm& form, Workspace& workspace)
      : form_(form), workspace_(workspace), reader_(form.blocks, form.node().stage().spec()) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    try {
      if (!folder_) folder_ = &form_.folder(workspace_);
      if (!reader_.read(*folder_, recipe.position, out)) {
        folder_->catch_up([this] { workspace_.checkpoint(); });
        if (!reader_.read(*folder_, recipe.position, out)) fill(recipe, out);
      }
      workspace_.count_time(form_.node(), reader_.take_time());
    } catch (...) {
      std::rethrow_exception(capture_error(form_.node().label()));
    }
  }
  void flush() override { reader_.rest(); }

 private:
  // Two iterators may compute one position at once. Neither waits, and both give the first result.
  void fill(const Recipe& recipe, std::span<Slot> out) {
    std::vector<Slot> slots(out.size());
    {
      const SourceLog::Scope logged(folder_->log().get());
      workspace_.compute_anywhere(form_.node(),
                                  static_cast<const SlotSource&>(*recipe.payload).recipe, slots);
    }
    const TimedWork timed(workspace_, form_.node());
    Element values;
    for (Slot& slot : slots) values.push_back(slot.take());
    values = form_.keep(*folder_, recipe.position, std::move(values));
    form_.node().counters().computed.add(1);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(values[i]);
  }

  const SlotCacheForm& form_;
  Workspace& workspace_;
  CacheReader reader_;
  CacheFolder* folder_ = nullptr;
};

std::unique_ptr<Evaluator> SlotCacheForm::evaluator(Workspace& workspace) const {
  return std::make_unique<SlotCacheEvaluator>(*this, workspace);
}

}  // namespace

void gather_slots(Node& cache, CacheSite& site, std::span<const int64_t> positions, Recipes& out) {
  cache.state<SlotCacheForm>(site).gather(positions, out);
}

}  // namespace feedline::stages
