#include <deque>
#include <utility>

#include "base/table_memory.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/running.h"

namespace feedline::stages {
namespace {

// A set of byte strings. They lie in blocks that never change once they are full, so a snapshot
// shares those and copies only the last.
class SeenKeys {
 public:
  // A hint that a key with this hash_bytes() is inserted soon.
  void prefetch(uint64_t hash) const {
    if (!index_.empty()) __builtin_prefetch(&index_[hash & (index_.size() - 1)]);
  }

  // Returns whether it is new.
  bool insert(std::string_view key, uint64_t hash) {
    if (2 * size_ >= index_.size()) grow_index();
    Entry& entry = entry_for(hash, key);
    if (entry.key.data()) return false;
    Writer record;
    record.string(key);
    const std::string bytes = record.take();
    if (used_ + bytes.size() > open_.byte_size()) start_block(bytes.size());
    char* place = open_.mutable_data<char>() + used_;
    std::ranges::copy(bytes, place);
    used_ += bytes.size();
    entry = {hash, {place + bytes.size() - key.size(), key.size()}};
    ++size_;
    return true;
  }

  void save(RecipeWriter& out) const {
    out.values(full_);
    out.string({open_.data<char>(), used_});
  }

  void restore(RecipeReader& in) {
    const auto insert_all = [&](std::string_view block) {
      Reader keys(block);
      for (const char* end = block.data(); end != block.data() + block.size();) {
        const std::string_view key = keys.string();
        insert(key, hash_bytes(key));
        end = key.data() + key.size();
      }
    };
    for (const Tensor& block : in.values()) {
      if (block.dtype() != DType::kUInt8) damaged("the keys of unique are not bytes");
      insert_all({block.data<char>(), block.byte_size()});
    }
    insert_all(in.string());
  }

 private:
  struct Entry {
    uint64_t hash = 0;
    std::string_view key;  // With no data where there is no entry.
  };

  // The key's entry, or the empty one where it belongs.
  Entry& entry_for(uint64_t hash, std::string_view key) {
    for (size_t place = hash;; ++place) {
      Entry& entry = index_[place & (index_.size() - 1)];
      if (!entry.key.data() || (entry.hash == hash && entry.key == key)) return entry;
    }
  }

  void grow_index() {
    const size_t size = std::max<size_t>(2 * index_.size(), 16);
    for (const Entry& entry : std::exchange(index_, TableMemory<Entry>(size))) {
      if (entry.key.data()) entry_for(entry.hash, entry.key) = entry;
    }
  }

  void start_block(size_t needed) {
    constexpr size_t kSmallest = 256;
    constexpr size_t kLargest = size_t{64} << 10;
    if (used_ > 0) {
      const auto size = static_cast<int64_t>(used_);
      Slot filled;
      filled.assign(open_, {size}, size, 0);
      full_.push_back(filled.take());
    }
    const size_t size = std::max(needed, std::clamp(2 * used_, kSmallest, kLargest));
    open_ = Tensor(DType::kUInt8, {static_cast<int64_t>(size)});
    used_ = 0;
  }

  Element full_;
  Tensor open_;
  size_t used_ = 0;
  TableMemory<Entry> index_;  // A power of two, at most half full.
  size_t size_ = 0;
};

class UniqueCursor final : public Cursor {
 public:
  UniqueCursor(Node& node, const Context& context) : node_(node), input_(node, context) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const bool took_work = node_.stage().input().traits().owes_work;
    const Flow flow = input_.fetch(limit);
    while (limit > 0 && input_.has_next()) {
      const Outcome& outcome = input_.outcome();
      if (!next_is_new()) {
        input_.pop();
        continue;
      }
      --limit;
      if (outcome.error) {
        out.push_back(hold(outcome));
      } else {
        Recipe& recipe = input_.recipe();
        out.push_back(took_work ? hold(std::move(input_.outcome()), recipe) : std::move(recipe));
      }
      input_.pop();
    }
    return flow;
  }

  // An error is. Keys are made a few ahead, so that their cache misses in a large set overlap.
  bool next_is_new() {
    constexpr size_t kKeysAhead = 16;
    const auto rest = std::span(input_.chunk().outcomes).subspan(input_.index());
    while (keys_.size() < std::min(kKeysAhead, rest.size())) {
      Writer key;
      if (const Outcome& outcome = rest[keys_.size()]; !outcome.error)
        key.tensor(outcome.values[0]);
      Key& made = keys_.emplace_back(Key{key.take()});
      made.hash = hash_bytes(made.bytes);
      seen_.prefetch(made.hash);
    }
    const bool is_new = rest[0].error || seen_.insert(keys_.front().bytes, keys_.front().hash);
    keys_.pop_front();
    return is_new;
  }

  void save_state(RecipeWriter& out) const override {
    seen_.save(out);
    input_.save(out);
  }
  void restore_state(RecipeReader& in) override {
    seen_.restore(in);
    input_.restore(in);
  }

  struct Key {
    std::string bytes;
    uint64_t hash = 0;
  };

  Node& node_;
  ComputedInput input_;
  std::deque<Key> keys_;  // Of the next elements of the input's chunk.
  SeenKeys seen_;
};

class UniqueStage final : public Stage {
 public:
  explicit UniqueStage(StagePtr source) : Stage("unique", Role::kBarrier, {std::move(source)}) {
    if (spec_.size() != 1 || (!is_integer(spec_[0].dtype) && spec_[0].dtype != DType::kString)) {
      fail(Code::kWrongType, "an element must be one tensor of integers or strings, got {}",
           describe(spec_));
    }
    cardinality_ = kUnknownCardinality;
    traits_.settle();
  }

  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<UniqueCursor>(node, context);
  }
};

const bool kUniqueStageRegistered =
    register_stage("unique", [](PlanReader& in) { return unique(in.input()); });

}  // namespace

StagePtr unique(StagePtr input) { return make_stage<UniqueStage>("unique", std::move(input)); }

}  // namespace feedline::stages
