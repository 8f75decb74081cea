#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "feedline/options.h"
#include "plan/chunk.h"
#include "plan/counters.h"
#include "plan/cursor.h"
#include "plan/executor.h"
#include "plan/stage.h"

// What a run offers its stages. src/runtime implements it.
namespace feedline {

// Computes a cursor's recipes ahead and in parallel, and gives them back in order. It keeps to the
// rules of a cursor.
class ReadAhead {
 public:
  struct Plan {
    Chunk::Layout layout = Chunk::Layout::kOutcomes;
    // Of what is computed.
    const ElementSpec* spec = nullptr;
    Traits traits;
    // Whether the work is user code with state, which runs in order and only on demand.
    bool ordered = false;
    // Optional: turns copies of the recipes, the first of which has this position, into those to
    // compute in their place.
    std::function<void(std::span<Recipe>, int64_t)> probe{};
  };

  virtual ~ReadAhead() = default;

  // Sets `chunk` to the next one if that is finished: all its recipes are computed. It counts
  // against the byte budget until it is dropped. `demand` is how many elements are needed now.
  virtual Flow take(size_t demand, ChunkPtr& chunk) = 0;

  // Saves the input, and whatever was pulled from it and not taken. `unused` are the last recipes
  // taken: after a restore they come again.
  virtual void save(RecipeWriter& out, std::span<const Recipe> unused) const = 0;
  // `read_pending` reads a list of the recipes that the input gives.
  virtual void restore(RecipeReader& in, const std::function<Recipes()>& read_pending) = 0;
};

// A stage's input, run apart from any one iterator so that several can share it, and outlive it.
class Subrun {
 public:
  virtual ~Subrun() = default;

  // Waits for the next element, calling `poll` now and then. Returns false at the end. `wanted` is
  // how many the caller means to take. One caller at a time.
  virtual bool next(Outcome& outcome, size_t wanted, const std::function<void()>& poll) = 0;

  // Ends its threads, and keeps all that it has computed. next() goes on from there. Thread-safe.
  virtual void pause() = 0;
};

using StopToken = std::atomic<bool>;

// Unless it says otherwise, a method is for cursors only.
class Runtime {
 public:
  explicit Runtime(Options options) : options_(std::move(options)) {}
  virtual ~Runtime() = default;

  // These four are thread-safe.
  const Options& options() const { return options_; }
  bool is_stopping() const { return stop_->load(std::memory_order_relaxed); }
  std::shared_ptr<const StopToken> stop_token() const { return stop_; }
  virtual Executor& executor() = 0;

  virtual std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input,
                                                ReadAhead::Plan plan) = 0;

  // Runs `stage` from its element `first` on, with the draws and counters of its node `model`.
  // Thread-safe.
  virtual std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) = 0;

  // While restoring: has the job run before any cursor is pulled, after those named earlier.
  virtual void before_start(JobPtr job) = 0;

  // A restored value holds this until it is recomputed. Meanwhile any recipe may block.
  std::shared_ptr<const void> restore_token();
  bool is_restoring() const { return !restore_token_.expired(); }

  // For what a cursor reads ahead by itself: whether the budget has room, and a claim on it that
  // lasts as long as the result.
  virtual bool has_room_for(size_t /*bytes*/) const { return true; }
  virtual std::shared_ptr<const void> claim(size_t /*bytes*/) { return nullptr; }

  // Cursors report the bytes of the values that they pass on, so that the budget sees them.
  void count_loaded(size_t bytes) { loaded_bytes_ += bytes; }
  // Cursor::pull() into a buffer. What is reported meanwhile goes to `bytes`, and no further.
  Flow pull_into_buffer(Cursor& input, Recipes& buffer, size_t limit, size_t& bytes);

  size_t count_form() { return num_forms_++; }
  CursorTimer& cursor_timer() { return cursor_timer_; }

 protected:
  void set_stopping(bool stopping) { stop_->store(stopping); }

 private:
  Options options_;
  std::shared_ptr<StopToken> stop_ = std::make_shared<StopToken>(false);
  std::weak_ptr<const void> restore_token_;
  size_t loaded_bytes_ = 0;
  size_t num_forms_ = 0;
  CursorTimer cursor_timer_;
};

inline Flow Runtime::pull_into_buffer(Cursor& input, Recipes& buffer, size_t limit, size_t& bytes) {
  const size_t before = std::exchange(loaded_bytes_, 0);
  const Flow flow = input.pull(buffer, limit);
  bytes += std::exchange(loaded_bytes_, before);
  return flow;
}

inline std::shared_ptr<const void> Runtime::restore_token() {
  std::shared_ptr<const void> token = restore_token_.lock();
  if (!token) restore_token_ = token = std::make_shared<char>();
  return token;
}

}  // namespace feedline
