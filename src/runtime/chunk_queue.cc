#include "runtime/chunk_queue.h"

#include <algorithm>

#include "plan/node.h"
#include "plan/recipe_wire.h"

namespace feedline {
namespace {

// A chunk that is expected to take less than this, or than a hand-over, is computed on the spot.
constexpr Nanos kCheaperThanHandOver = std::chrono::microseconds(15);
constexpr Nanos kLongestOnTheSpot = std::chrono::milliseconds(20);
// The consumer may help with one that is expected to take less than this.
constexpr Nanos kBrief = std::chrono::milliseconds(2);
constexpr Nanos kNotWorthWakingFor = std::chrono::microseconds(200);

bool is_delivery(const ReadAhead::Plan& plan) { return plan.layout == Chunk::Layout::kDelivery; }

// Look-ups give views of memory that is there anyway.
bool only_looks_up(const ReadAhead::Plan& plan) {
  return !plan.traits.owes_work && !plan.ordered && !is_delivery(plan);
}

// A row whose shape is not known is taken for a scalar.
Tensor column_for(const TensorSpec& row, size_t count) {
  const Shape shape = row.shape.is_static() ? row.shape : Shape();
  return {row.dtype, shape.with_inserted(0, static_cast<int64_t>(count))};
}

Lane usual_lane(const ReadAhead::Plan& plan, const Executor& executor) {
  if (plan.ordered) return Lane::kOrdered;
  if (plan.traits.owes_work && executor.has_workers()) return Lane::kUser;
  return plan.traits.owes_user_code || plan.traits.owes_io ? Lane::kUser : Lane::kCompute;
}

}  // namespace

// What a queue has pulled and its taker has not used up. Entries may outlive the queue.
struct ChunkQueue::Ledger {
  std::shared_ptr<Budget> budget;
  Counters* counters = nullptr;  // The owner's.
  std::atomic<int64_t> elements{0};
  std::atomic<int> started_chunks{0};
};

// Consecutive recipes, from their pull until the taker drops them.
struct ChunkQueue::Entry {
  Entry() = default;
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    charge(0);
    ledger->elements -= static_cast<int64_t>(size);
    if (chunk) {
      chunk->abandon();
      --ledger->started_chunks;
    }
  }

  void charge(int64_t bytes) {
    const int64_t change = bytes - std::exchange(charged, bytes);
    ledger->budget->add(change);
    ledger->counters->count_buffered(change);
  }
  Recipes& recipes() { return chunk ? chunk->recipes : waiting; }

  std::shared_ptr<Ledger> ledger;
  int64_t first = 0;
  size_t size = 0;
  size_t input_bytes = 0;
  int64_t charged = 0;
  Recipes waiting;  // Until it starts.
  ChunkPtr chunk;
  bool settled = false;
};

QueueSet::QueueSet(Runtime& runtime)
    : runtime_(runtime),
      budget_(std::make_shared<Budget>(runtime.options().ram_budget)),
      workspace_(runtime) {}

// A quarter, so that reading leaves room for computing what it has read.
bool QueueSet::has_room_for(size_t bytes) const {
  return std::cmp_less_equal(bytes, (budget_->limit() / 4) - claimed_->load());
}

std::shared_ptr<const void> QueueSet::claim(size_t bytes) {
  const auto size = static_cast<int64_t>(bytes);
  budget_->add(size);
  *claimed_ += size;
  return {nullptr, [size, budget = budget_, claimed = claimed_](const void* /*none*/) {
            budget->add(-size);
            *claimed -= size;
          }};
}

// A queue that advances may open and close others, but never itself.
bool QueueSet::top_up() {
  bool progressed = false;
  for (ChunkQueue* queue : queues_) {
    if (!is_delivery(queue->plan_) && queue->advance(0)) progressed = true;
  }
  return progressed;
}

ChunkQueue::ChunkQueue(QueueSet& set, Node& owner, CursorPtr input, Plan plan)
    : set_(set),
      owner_(owner),
      input_(std::move(input)),
      plan_(std::move(plan)),
      tuner_(set.tuners_
                 .try_emplace(
                     {&owner, plan_.spec, is_delivery(plan_)}, set.budget_->limit(),
                     set.runtime_.executor().width(usual_lane(plan_, set.runtime_.executor())),
                     only_looks_up(plan_) ? 0 : static_byte_size(*plan_.spec))
                 .first->second),
      ledger_(std::make_shared<Ledger>()) {
  // To ask for workers is to ask that pure code run ahead.
  if (set.runtime_.executor().has_workers() && !plan_.traits.has_ordered_code) {
    plan_.traits.lookahead = Traits::kUnlimited;
  }
  if (plan_.ordered) plan_.traits.lookahead = 0;
  ledger_->budget = set.budget_;
  ledger_->counters = &owner.counters();
  registration_ = set.queues_.insert(set.queues_.end(), this);
}

ChunkQueue::~ChunkQueue() { set_.queues_.erase(registration_); }

Flow ChunkQueue::take(size_t demand, ChunkPtr& chunk) {
  const bool progressed = advance(demand);
  if (entries_.empty() && input_ended_) return Flow::kEnd;
  if (entries_.empty() || !entries_.front()->settled) {
    taker_waited_ = taker_waited_ || demand > 0;
    return progressed ? Flow::kMore : Flow::kWait;
  }
  tuner_.on_take(std::exchange(taker_waited_, false));
  chunk = ChunkPtr(entries_.front(), entries_.front()->chunk.get());
  entries_.pop_front();
  return Flow::kMore;
}

// Returns whether anything changed, so that it is worth another call.
bool ChunkQueue::advance(size_t demand) {
  bool progressed = false;
  bool all_started = true;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (!(*entry)->chunk) {
      all_started = all_started && try_start(entry, demand);
      progressed = progressed || all_started;
    } else if (!(*entry)->settled && (*entry)->chunk->is_done()) {
      settle(entry);
      progressed = true;
    }
  }
  const size_t count = all_started && !input_ended_ ? room(demand) : 0;
  if (count == 0) return progressed;
  const size_t entries_before = entries_.size();
  if (!pull(count)) return progressed;
  if (entries_.size() > entries_before) try_start(std::prev(entries_.end()), demand);
  return true;
}

bool ChunkQueue::may_be_a_peek() const {
  return is_delivery(plan_) && pulled_ == 1 && plan_.traits.prefetch == 0 &&
         !plan_.traits.has_user_code && lane() == Lane::kCompute &&
         tuner_.time_for(1) < kNotWorthWakingFor;
}

// How many recipes to pull now.
size_t ChunkQueue::room(size_t demand) const {
  const bool starving = demand > 0 && entries_.empty();
  if (!starving && may_be_a_peek()) return 0;
  size_t count = tuner_.chunk_size();
  if (const int64_t lookahead = plan_.traits.lookahead; lookahead != Traits::kUnlimited) {
    const auto needed = static_cast<int64_t>(demand);
    const int64_t allowed = std::min(lookahead, INT64_MAX / 2) + needed - ledger_->elements;
    // Halves, so that one can be computed while the other is used.
    const int64_t most = std::max(needed, divide_rounding_up(lookahead, 2));
    count = std::min<size_t>(count, std::clamp(allowed, starving ? needed : 0, most));
  }
  return count > 0 && (starving || has_place_for(count)) ? count : 0;
}

bool ChunkQueue::has_place_for(size_t elements) const {
  // Half the budget is kept for the iterator's own queue, which is the one that the consumer sees.
  const Budget& budget = *set_.budget_;
  const int64_t share = is_delivery(plan_) ? budget.limit() : budget.limit() / 2;
  if (budget.used() + tuner_.bytes_for(elements) > share) return false;
  return ledger_->started_chunks < tuner_.window() ||
         (tuner_.has_measured() && ledger_->elements < plan_.traits.prefetch);
}

// Returns whether the input made progress.
bool ChunkQueue::pull(size_t count) {
  Recipes recipes;
  Flow flow = Flow::kMore;
  for (size_t before = SIZE_MAX; flow == Flow::kMore && recipes.size() != before;) {
    before = recipes.size();
    if (before == count) break;
    flow = set_.runtime_.pull_into_buffer(*input_, recipes, count - before, loaded_bytes_);
  }
  input_ended_ = flow == Flow::kEnd;
  if (recipes.empty()) return flow != Flow::kWait;
  const auto size = std::ssize(recipes);
  entries_.push_back(new_entry(std::move(recipes), pulled_, std::exchange(loaded_bytes_, 0)));
  pulled_ += size;
  return true;
}

std::shared_ptr<ChunkQueue::Entry> ChunkQueue::new_entry(Recipes recipes, int64_t first,
                                                         size_t input_bytes) const {
  auto entry = std::make_shared<Entry>();
  entry->ledger = ledger_;
  entry->first = first;
  entry->size = recipes.size();
  entry->input_bytes = input_bytes;
  entry->waiting = std::move(recipes);
  ledger_->elements += static_cast<int64_t>(entry->size);
  return entry;
}

// Leaves `count` recipes in the entry, and puts any others in a new one after it.
void ChunkQueue::split(Entries::iterator entry, size_t count) {
  Entry& head = **entry;
  if (count >= head.size) return;
  const auto tail = std::span(head.recipes()).subspan(count);
  const size_t tail_bytes = head.input_bytes / head.size * tail.size();
  entries_.insert(std::next(entry),
                  new_entry({std::move_iterator(tail.begin()), std::move_iterator(tail.end())},
                            head.first + static_cast<int64_t>(count), tail_bytes));
  ledger_->elements -= std::ssize(tail);
  head.recipes().resize(count);
  head.size = count;
  head.input_bytes -= tail_bytes;
}

Lane ChunkQueue::lane() const {
  Lane now = usual_lane(plan_, set_.runtime_.executor());
  // The iterator's own queue has the recipes of its owner. A barrier's has those of an input.
  if (now == Lane::kUser && is_delivery(plan_) && !set_.runtime_.executor().has_workers() &&
      !owner_.stage().may_block(owner_)) {
    now = Lane::kCompute;
  }
  return now == Lane::kCompute && set_.runtime_.is_restoring() ? Lane::kUser : now;
}

bool ChunkQueue::try_start(Entries::iterator position, size_t demand) {
  Entry& entry = **position;
  const size_t count =
      std::min({entry.size, tuner_.chunk_size(), plan_.ordered ? demand : SIZE_MAX});
  // The first entry must not wait for room that only its own followers can give back.
  const bool is_due = position == entries_.begin() && (demand > 0 || is_delivery(plan_));
  if (!is_due && (plan_.ordered || !has_place_for(count))) return false;
  split(position, count);

  const ChunkPtr chunk = std::make_shared<Chunk>(lane(), owner_, plan_.layout, plan_.spec->size());
  chunk->recipes = std::move(entry.waiting);
  if (plan_.probe) {
    chunk->probes = chunk->recipes;
    plan_.probe(chunk->probes, entry.first);
  }
  if (plan_.layout == Chunk::Layout::kColumn) {
    chunk->column = column_for(plan_.spec->back(), count);
  }
  const Nanos expected = tuner_.time_for(count);
  chunk->brief = expected < kBrief;
  chunk->time_limit = tuner_.time_limit();
  if (!only_looks_up(plan_)) chunk->byte_limit = tuner_.byte_limit();
  entry.chunk = chunk;
  entry.charge(tuner_.bytes_for(count));
  ++ledger_->started_chunks;

  const Nanos hand_over = std::max(kCheaperThanHandOver, set_.runtime_.executor().hand_over_time());
  const bool cheap = only_looks_up(plan_) || (tuner_.has_measured() && expected < hand_over);
  if (chunk->lane() != Lane::kCompute || !cheap) {
    set_.runtime_.executor().submit(chunk);
    return true;
  }
  set_.workspace_.begin(Lane::kCompute, Clock::now() + kLongestOnTheSpot);
  chunk->execute(set_.workspace_);
  set_.runtime_.cursor_timer().exclude(chunk->time);
  settle(position);
  return true;
}

void ChunkQueue::settle(Entries::iterator position) {
  Entry& entry = **position;
  Chunk& chunk = *entry.chunk;
  chunk.probes.clear();
  if (chunk.computed == 0) {  // It was given up, or its run was paused. It will start again.
    if (chunk.time > kBrief) tuner_.on_chunk(0, chunk.time, chunk.hand_over, 0);
    entry.waiting = std::move(chunk.recipes);
    entry.chunk.reset();
    entry.charge(0);
    --ledger_->started_chunks;
    return;
  }
  split(position, chunk.computed);
  // Results are often views of the inputs, so the larger of the two stands for both.
  chunk.input_bytes = entry.input_bytes;
  chunk.buffered_bytes = std::max(entry.input_bytes, only_looks_up(plan_) ? 0 : chunk.bytes);
  tuner_.on_chunk(chunk.computed, chunk.time, chunk.hand_over, chunk.buffered_bytes);
  entry.charge(static_cast<int64_t>(chunk.buffered_bytes));
  entry.settled = true;
}

void ChunkQueue::save(RecipeWriter& out, std::span<const Recipe> unused) const {
  size_t pending = unused.size();
  for (const auto& entry : entries_) pending += entry->size;
  out.count(pulled_ - pending);
  out.count(pending);
  for (const Recipe& recipe : unused) out.recipe(recipe);
  for (const auto& entry : entries_) {
    for (const Recipe& recipe : entry->recipes()) out.recipe(recipe);
  }
  input_->save(out);
}

void ChunkQueue::restore(RecipeReader& in, const std::function<Recipes()>& read_pending) {
  const int64_t first = in.index(INT64_MAX / 2);
  const Recipes pending = read_pending();
  pulled_ = first + std::ssize(pending);
  if (!pending.empty()) entries_.push_back(new_entry(pending, first, 0));
  input_->restore(in);
}

}  // namespace feedline
