#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "io/store/cache_root.h"
#include "plan/resumable_run.h"

namespace feedline::stages {

// A stream as the passes of one process see it: the prefix in a folder, and the run that gives the
// rest. What follows an error may not be what a sound run gives, so that goes to a scratch folder,
// and later passes start a new StreamFill. Thread-safe.
class StreamFill final : public Payload {
 public:
  // `repeatable`: whether a new run of the input gives these elements again.
  StreamFill(store::CacheRoot root, std::shared_ptr<store::CacheFolder> folder, bool repeatable)
      : root_(std::move(root)), folder_(std::move(folder)), repeatable_(repeatable) {}

  bool suits_new_pass() const { return first_error_ == INT64_MAX && !folder_->is_outdated(); }

  // A run joins before it reads, and leaves when it stops, which stores what has been computed.
  // When the last one leaves an unfinished prefix, the input's run is paused; if the input is not
  // repeatable, the prefix is dropped, and then join() returns false.
  bool join();
  void leave(const Node& cache);

  store::CacheFolder::Reach reach();
  // Null unless the element at that position is an error.
  std::exception_ptr error_at(int64_t position);
  store::CacheFolder& folder_of(int64_t position) const {
    return position < first_error_ ? *folder_ : *scratch_;
  }

  // Waits until it reaches `least` elements or the end. Goes on to `most` if they come quickly.
  // Throws if they cannot be stored.
  void extend(const Node& cache, int64_t least, int64_t most, Workspace& workspace);
  // Computes the gap around a position that a damaged chunk had. Returns false if nothing can.
  bool repair(const Node& cache, int64_t position, Workspace& workspace);

 private:
  using Turn = std::unique_lock<std::mutex>;

  Turn take_turn(Workspace& workspace);
  std::shared_ptr<ResumableRun> start_input(const Node& cache, int64_t first, Workspace& workspace);
  void keep(const Node& cache, int64_t position, Outcome outcome);
  void store(const std::shared_ptr<ResumableRun>& input, bool stopping);

  const store::CacheRoot root_;
  const std::shared_ptr<store::CacheFolder> folder_;
  const bool repeatable_;
  std::shared_ptr<store::CacheFolder> scratch_;  // Set before `first_error_`.
  std::atomic<int64_t> first_error_{INT64_MAX};
  std::atomic<bool> write_failed_{false};

  std::mutex turn_;       // For using the input's run. Only ever tried.
  int64_t input_at_ = 0;  // The position of that run's next element.

  std::mutex mutex_;
  std::shared_ptr<ResumableRun> input_;
  std::map<int64_t, std::exception_ptr> errors_;
  store::CacheFolder::Reach past_error_;
  Clock::time_point next_resume_point_;
  int readers_ = 0;
  bool dropped_ = false;
};

}  // namespace feedline::stages
