#pragma once

#include <list>
#include <map>
#include <memory>
#include <tuple>

#include "plan/runtime.h"
#include "plan/workspace.h"
#include "runtime/budget.h"
#include "runtime/tuner.h"

namespace feedline {

class ChunkQueue;

// What the chunk queues of one run share. For cursors only.
class QueueSet {
 public:
  explicit QueueSet(Runtime& runtime);

  // Lets every queue settle and start chunks, though nobody is pulling from it. Returns whether any
  // made progress.
  bool top_up();

  const Budget& budget() const { return *budget_; }
  // As Runtime's.
  bool has_room_for(size_t bytes) const;
  std::shared_ptr<const void> claim(size_t bytes);

 private:
  friend class ChunkQueue;

  Runtime& runtime_;
  std::shared_ptr<Budget> budget_;
  std::shared_ptr<std::atomic<int64_t>> claimed_ = std::make_shared<std::atomic<int64_t>>(0);
  Workspace workspace_;  // For chunks that are cheaper to compute than to hand over.
  // A stage's queues come and go with its cursors, but what they have learnt stays.
  std::map<std::tuple<const Node*, const ElementSpec*, bool>, Tuner> tuners_;
  std::list<ChunkQueue*> queues_;
};

// The one implementation of ReadAhead: for the barriers, and for the iterator itself.
class ChunkQueue final : public ReadAhead {
 public:
  ChunkQueue(QueueSet& set, Node& owner, CursorPtr input, Plan plan);
  ChunkQueue(const ChunkQueue&) = delete;
  ChunkQueue& operator=(const ChunkQueue&) = delete;
  ~ChunkQueue() override;

  Flow take(size_t demand, ChunkPtr& chunk) override;
  void save(RecipeWriter& out, std::span<const Recipe> unused) const override;
  void restore(RecipeReader& in, const std::function<Recipes()>& read_pending) override;

  // Whether the consumer has asked for only one element, and that was cheap. Many iterators are
  // dropped then, so reading ahead waits for the second.
  bool may_be_a_peek() const;

 private:
  friend class QueueSet;
  struct Ledger;
  struct Entry;
  using Entries = std::list<std::shared_ptr<Entry>>;

  bool advance(size_t demand);
  size_t room(size_t demand) const;
  bool has_place_for(size_t elements) const;
  bool pull(size_t count);
  bool try_start(Entries::iterator position, size_t demand);
  void settle(Entries::iterator position);
  void split(Entries::iterator entry, size_t count);
  std::shared_ptr<Entry> new_entry(Recipes recipes, int64_t first, size_t input_bytes) const;
  Lane lane() const;

  QueueSet& set_;
  std::list<ChunkQueue*>::iterator registration_;
  Node& owner_;
  CursorPtr input_;
  Plan plan_;
  Tuner& tuner_;
  std::shared_ptr<Ledger> ledger_;
  Entries entries_;
  int64_t pulled_ = 0;
  size_t loaded_bytes_ = 0;  // Reported by the input, and in no entry yet.
  bool input_ended_ = false;
  bool taker_waited_ = false;
};

}  // namespace feedline
