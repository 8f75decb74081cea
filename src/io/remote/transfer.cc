#include "io/remote/transfer.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/buffer.h"
#include "base/checkpoint.h"
#include "base/fail.h"
#include "base/system.h"
#include "base/wire.h"
#include "io/remote/file_system.h"

namespace feedline::remote {

// What a transfer shares with its attempts, which may outlive it.
class Transfer::Progress : public std::enable_shared_from_this<Progress> {
 public:
  Progress(const std::string& url, uint64_t offset, uint64_t size,
           std::optional<FileVersion> pinned, Settings settings)
      : system_(file_system_for(url)),
        url_(url),
        offset_(offset),
        settings_(std::move(settings)),
        size_(size),
        version_(pinned) {}

  void start() {
    std::unique_lock lock(mutex_);
    try_again(lock, 0);
  }

  // It takes no lock, since a forked child may find that held.
  void abandon() {
    current_ = kNone;
    if (!has_finished_) system_.drop_unwanted();
  }

  bool is_current(int64_t attempt) const { return current_ == attempt; }

  void begin(int64_t attempt, FileVersion version, uint64_t body_offset) {
    const std::lock_guard lock(mutex_);
    if (!is_current(attempt)) return;
    if (version_ && *version_ != version) {
      end(std::make_exception_ptr(FileChanged(text("'{}' changed after reading began", url_))));
      return;
    }
    if (body_offset > offset_ + received_) {
      give_up(Code::kUnavailable, "the store sent another range than was asked for");
      return;
    }
    version_ = version;
    size_ = std::min(size_, version.size - std::min(offset_, version.size));
    if (!buffer_) buffer_ = allocate_buffer(size_, 1);
    surplus_ = offset_ + received_ - body_offset;
    last_sign_ = Clock::now();
    if (awaited_ == 0) changed_.notify_all();
  }

  void receive(int64_t attempt, std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    if (!is_current(attempt) || !buffer_) return;
    const size_t passed = std::min<uint64_t>(surplus_, bytes.size());
    surplus_ -= passed;
    bytes.remove_prefix(passed);
    const size_t taken =
        bytes.copy(chars_of(*buffer_).subspan(received_).data(), size_ - received_);
    received_ += taken;
    last_sign_ = Clock::now();
    if (taken > 0) {
      last_byte_ = last_sign_;
      failures_ = 0;
    }
    if (taken < bytes.size()) current_ = kNone;  // The body goes on past the range.
    if (received_ >= awaited_) changed_.notify_all();
  }

  void finish(int64_t attempt, const std::optional<Failure>& failure) {
    std::unique_lock lock(mutex_);
    if (!is_current(attempt)) return;
    if (buffer_ && received_ == size_) {
      current_ = kNone;
      has_finished_ = true;
    } else {
      recover(lock, failure.value_or(Failure{Code::kUnavailable, "the answer ended early", true}));
    }
  }

  // Until the version is known, and `size` bytes are there.
  std::pair<FileVersion, std::string_view> await(uint64_t size) {
    constexpr auto kTimeBetweenChecks = std::chrono::milliseconds(20);
    const auto is_there = [&] { return buffer_ && received_ >= size; };
    const Clock::time_point began = Clock::now();
    while (true) {
      {
        std::unique_lock lock(mutex_);
        if (is_there())
          return {version_.value_or(FileVersion()), {chars_of(*buffer_).data(), size}};
        if (error_) std::rethrow_exception(error_);
        awaited_ = size;
        watch_clocks(lock, began);
      }
      checkpoint();
      system_.wait([&] {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, kTimeBetweenChecks, [&] { return error_ || is_there(); });
      });
    }
  }

 private:
  static constexpr int64_t kNone = 0;

  // Only a thread that waits looks at the time, so reading ahead needs no timer.
  void watch_clocks(std::unique_lock<std::mutex>& lock, Clock::time_point waiting_since) {
    const Clock::time_point now = Clock::now();
    if (to_seconds(now - std::max(last_byte_, waiting_since)) > settings_.deadline) {
      give_up(Code::kDeadlineExceeded,
              text("no data came for {} s{}", settings_.deadline,
                   last_cause_.empty() ? "" : text(" (the last try: {})", last_cause_)));
    } else if (to_seconds(now - last_sign_) > settings_.timeout) {
      recover(lock, {Code::kDeadlineExceeded,
                     text("the store was silent for {} s", settings_.timeout), true});
    }
  }

  void recover(std::unique_lock<std::mutex>& lock, const Failure& failure) {
    last_cause_ = failure.cause;
    if (!failure.is_transient) {
      give_up(failure.code, failure.cause);
    } else if (++failures_ > settings_.retries) {
      give_up(failure.code, text("{} (tried {} times)", failure.cause, failures_));
    } else {
      try_again(lock, back_off(failures_));
    }
  }

  // Releases the lock.
  void try_again(std::unique_lock<std::mutex>& lock, double delay);

  void give_up(Code code, std::string_view cause) {
    end(std::make_exception_ptr(Error(code, text("cannot read '{}': {}", url_, cause))));
  }

  void end(std::exception_ptr error) {
    error_ = std::move(error);
    current_ = kNone;
    changed_.notify_all();
  }

  FileSystem& system_;
  const std::string url_;
  const uint64_t offset_;
  const Settings settings_;
  std::atomic<int64_t> current_ = kNone;  // The number of the attempt that counts.
  std::atomic<bool> has_finished_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t size_;
  std::optional<FileVersion> version_;
  Ref<Buffer> buffer_;  // Null until the first answer.
  uint64_t received_ = 0;
  uint64_t awaited_ = 0;
  uint64_t surplus_ = 0;  // Of the present body, before the first byte that is needed.
  int64_t attempts_ = 0;
  int64_t failures_ = 0;  // Since the last byte.
  Clock::time_point last_sign_;
  Clock::time_point last_byte_;
  std::string last_cause_;
  std::exception_ptr error_;
};

class Transfer::Attempt final : public Request {
 public:
  Attempt(std::shared_ptr<Progress> progress, int64_t number, Range range)
      : progress_(std::move(progress)), number_(number), range_(std::move(range)) {}

  const Range& range() const override { return range_; }
  bool is_wanted() const override { return progress_->is_current(number_); }
  void begin(uint64_t object_size, std::string_view tag, uint64_t offset) override {
    const auto stamp = static_cast<int64_t>(tag.empty() ? 0 : (hash_bytes(tag) >> 1) | 1);
    progress_->begin(number_, {object_size, stamp}, offset);
  }
  void receive(std::string_view bytes) override { progress_->receive(number_, bytes); }
  void finish(std::optional<Failure> failure) override { progress_->finish(number_, failure); }

 private:
  std::shared_ptr<Progress> progress_;
  int64_t number_;
  Range range_;
};

void Transfer::Progress::try_again(std::unique_lock<std::mutex>& lock, double delay) {
  // If the last attempt is no longer the current one, the transfer has been abandoned.
  if (int64_t last = attempts_; !current_.compare_exchange_strong(last, ++attempts_)) return;
  last_sign_ =
      Clock::now() + std::chrono::duration_cast<Nanos>(std::chrono::duration<double>(delay));
  surplus_ = 0;
  auto attempt = std::make_shared<Attempt>(
      shared_from_this(), attempts_,
      Request::Range{url_, offset_ + received_, size_ - received_, version_.has_value(), delay});
  lock.unlock();
  system_.submit(std::move(attempt));
}

Transfer::Transfer(const std::string& url, uint64_t offset, uint64_t size,
                   std::optional<FileVersion> pinned, const Settings& settings)
    : progress_(std::make_shared<Progress>(url, offset, size, pinned, settings)) {
  progress_->start();
}

Transfer::~Transfer() { progress_->abandon(); }

FileVersion Transfer::version() { return progress_->await(0).first; }

std::string_view Transfer::first(uint64_t size) { return progress_->await(size).second; }

}  // namespace feedline::remote
