// Records that are read one by one, wherever their files' indexes say that they are.

#include <algorithm>
#include <atomic>
#include <future>
#include <map>

#include "base/checkpoint.h"
#include "base/host_lock.h"
#include "io/record_index.h"
#include "plan/workspace.h"
#include "stages/record_form.h"
#include "stages/records.h"

namespace feedline::stages {
namespace {

struct IndexedShard {
  Ref<SourceFile> file;
  uint64_t ends = 0;
  std::vector<RecordPosition> records;
};

struct RecordAddress {
  uint32_t shard;
  uint32_t record;
};

IndexedShard index_shard(const Shard& shard, const NamedFormat& format,
                         const std::function<void()>& poll) {
  const RecordIndex index =
      index_records(shard.path, format.reading(), std::to_string(format.hash()), poll);
  const int64_t size = std::ssize(index.records);
  const int64_t count = shard.count < 0 ? size - shard.first : shard.count;
  if (shard.first < 0 || count < 0 || count > size - shard.first) refuse_short_file(shard, size);
  if (count > UINT32_MAX) fail(Code::kResourceExhausted, "'{}' has too many records", shard.path);
  const auto part = std::span(index.records).subspan(shard.first, count);
  return {make_ref<SourceFile>(shard.path, format.reading(), index.version, index.ends),
          index.ends,
          {part.begin(), part.end()}};
}

std::vector<IndexedShard> index_shards(const std::vector<Shard>& shards, const NamedFormat& format,
                                       const std::function<void()>& poll) {
  constexpr size_t kReaders = 8;
  std::vector<IndexedShard> indexed(shards.size());
  std::atomic<size_t> next = 0;
  std::atomic<bool> stopped = false;
  const auto check = [&] {
    if (stopped) throw Cancelled();
  };
  const auto work = [&] {
    const CheckpointScope stoppable(check);
    try {
      for (size_t i = next++; i < shards.size() && !stopped; i = next++) {
        indexed[i] = index_shard(shards[i], format, check);
      }
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): another thread has the cause.
    } catch (...) {
      stopped = true;
      throw;
    }
  };
  std::vector<std::future<void>> readers(std::min(kReaders, shards.size()));
  try {
    for (auto& reader : readers) reader = std::async(std::launch::async, work);
    for (auto& reader : readers) {
      while (poll && reader.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        poll();
      }
      reader.get();
    }
  } catch (...) {
    stopped = true;
    throw;
  }
  return indexed;
}

// The order that interleave gives.
std::vector<RecordAddress> interleaved_addresses(const std::vector<IndexedShard>& shards,
                                                 const ShardOrder& order) {
  std::vector<RecordAddress> addresses;
  uint32_t upcoming = 0;
  std::vector<std::optional<RecordAddress>> cycle(
      std::min<size_t>(order.cycle_length, shards.size()));
  while (!cycle.empty()) {
    for (std::optional<RecordAddress>& place : cycle) {
      if (!place && upcoming < shards.size()) place = {upcoming++, 0};
      for (int64_t taken = 0; place && taken < order.block_length; ++taken) {
        if (place->record == shards[place->shard].records.size()) {
          place.reset();
        } else {
          addresses.push_back({place->shard, place->record++});
        }
      }
    }
    if (upcoming == shards.size()) std::erase(cycle, std::nullopt);
  }
  return addresses;
}

struct RecordTable {
  std::vector<IndexedShard> shards;
  std::vector<RecordAddress> addresses;
};

class IndexedRecordEvaluator final : public Evaluator {
 public:
  IndexedRecordEvaluator(Workspace& workspace, const Node& node, const RecordTable& table)
      : workspace_(workspace), node_(node), table_(table) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    const auto [shard, record] = table_.addresses[recipe.position];
    host_lock::release();
    const Counters::Busy busy(node_.counters());
    const TimedWork timed(workspace_, node_);
    try {
      const auto& [file, ends, records] = table_.shards[shard];
      const uint64_t next =
          record + 1 < records.size() ? records[record + 1].offset : records[record].offset;
      RecordFile& reader = reader_of(shard);
      const size_t extent = std::min<uint64_t>(next - records[record].offset, size_t{16} << 20);
      Bytes bytes =
          located_record(file, records[record], read_record_at(reader, records[record], extent));
      reader.trim();
      node_.counters().bytes.add(std::ssize(bytes.view()));
      *out[0].allocate(DType::kString, Shape()).mutable_data<Bytes>() = std::move(bytes);
    } catch (...) {
      std::rethrow_exception(capture_error(node_.label()));
    }
  }

 private:
  // Opening reads the file's head, so some readers are kept. They hold no descriptor, and little
  // memory.
  RecordFile& reader_of(uint32_t shard) {
    constexpr size_t kMostReaders = 4096;
    constexpr size_t kBlockBytes = 256;
    if (readers_.size() >= kMostReaders && !readers_.contains(shard)) readers_.clear();
    std::unique_ptr<RecordFile>& reader = readers_[shard];
    if (!reader)
      reader = table_.shards[shard].file->open(kBlockBytes, node_.runtime().stop_token());
    return *reader;
  }

  Workspace& workspace_;
  const Node& node_;
  const RecordTable& table_;
  std::map<uint32_t, std::unique_ptr<RecordFile>> readers_;
};

class IndexedRecordForm final : public NodeForm {
 public:
  IndexedRecordForm(Node& node, const RecordTable& table) : NodeForm(node), table_(table) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<IndexedRecordEvaluator>(workspace, node(), table_);
  }
  std::string origin(const Recipe& recipe) const override {
    const auto [shard, record] = table_.addresses[recipe.position];
    return table_.shards[shard].file->describe(table_.shards[shard].records[record]);
  }

 private:
  const RecordTable& table_;
};

class IndexedRecordsStage final : public Stage {
 public:
  IndexedRecordsStage(std::vector<Shard> shards, NamedFormat format, const ShardOrder& order,
                      const std::function<void()>& poll)
      : Stage("indexed", Role::kSource, {}),
        shards_(std::move(shards)),
        format_(std::move(format)),
        order_(order) {
    at_least(1, order.cycle_length, "cycle_length");
    at_least(1, order.block_length, "block_length");
    table_.shards = index_shards(shards_, format_, poll);
    table_.addresses = interleaved_addresses(table_.shards, order_);
    spec_ = {{DType::kString, Shape()}};
    cardinality_ = std::ssize(table_.addresses);
    traits_.indexable = traits_.owes_work = traits_.owes_io = true;

    hash_ = mix(mix(format_.hash(), order_.cycle_length), order_.block_length);
    for (const IndexedShard& shard : table_.shards) {
      hash_ = mix(hash_bytes(shard.file->path(), hash_), shard.records.size());
      hash_ = mix(mix(hash_, shard.ends), shard.records.empty() ? 0 : shard.records[0].offset);
    }
  }

  std::string arguments() const override {
    return text("{}, {} files, {} records", format_.name(), shards_.size(), cardinality_);
  }
  uint64_t content_hash() const override { return hash_; }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    append_positions(&node.state<IndexedRecordForm>(table_), positions, out);
  }
  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<IndexedRecordForm>(table_), in.index(cardinality_)};
  }

  void write(PlanWriter& out) const override {
    format_.write(out);
    out.integer(order_.cycle_length);
    out.integer(order_.block_length);
    out.count(shards_.size());
    for (const Shard& shard : shards_) {
      out.string(shard.path);
      out.integer(shard.first);
      out.integer(shard.count);
    }
  }

 private:
  std::vector<Shard> shards_;
  NamedFormat format_;
  ShardOrder order_;
  RecordTable table_;
  uint64_t hash_;
};

const bool kIndexedRecordsRegistered = register_stage("indexed", [](PlanReader& in) {
  const NamedFormat format = NamedFormat::read(in);
  const ShardOrder order{in.integer(), in.integer()};
  std::vector<Shard> shards(in.length());
  for (Shard& shard : shards) shard = {std::string(in.string()), in.integer(), in.integer()};
  return indexed_records(std::move(shards), format, order);
});

}  // namespace

StagePtr indexed_records(std::vector<Shard> shards, const NamedFormat& format,
                         const ShardOrder& order, const std::function<void()>& poll) {
  return std::make_shared<IndexedRecordsStage>(std::move(shards), format, order, poll);
}

}  // namespace feedline::stages
