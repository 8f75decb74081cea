#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stages/count.h"
#include "stages/record_formats.h"

// The stages that read files of records. A record is a string scalar.
namespace feedline::stages {

// A part of a file.
struct Shard {
  std::string path;
  int64_t first = 0;
  int64_t count = -1;  // Negative for all the rest.

  // From a path alone, or with both numbers, which suit only a format that numbers its records.
  static Shard of(const Element& element);

  friend auto operator<=>(const Shard&, const Shard&) = default;
};

[[noreturn]] void refuse_short_file(const Shard& shard, int64_t size);

// The shards that the elements of `paths` name, one after another.
StagePtr records(StagePtr paths, const NamedFormat& format);
inline StagePtr records(StagePtr paths, std::string_view format, Attrs attrs = {}) {
  return records(std::move(paths), NamedFormat(format, std::move(attrs)));
}

// As Dataset::interleave takes them.
struct ShardOrder {
  int64_t cycle_length = 1;
  int64_t block_length = INT64_MAX;
};

// The same shards in turn. `length` is the sum of their counts.
StagePtr interleaved_records(StagePtr shards, const NamedFormat& format, const ShardOrder& order,
                             std::optional<int64_t> length);

// What indexing needs to know of a stage whose elements are just the records of some shards.
struct ShardList {
  StagePtr shards;
  const NamedFormat& format;
  ShardOrder order{};
};

class ReadsShards {
 public:
  virtual ~ReadsShards() = default;
  virtual std::optional<ShardList> shard_list() const = 0;
};

inline std::optional<ShardList> shard_list_of(const Stage& stage) {
  const auto* reader = dynamic_cast<const ReadsShards*>(&stage);
  return reader ? reader->shard_list() : std::nullopt;
}

// As interleaved_records(), but indexable. It builds or loads the files' indexes, and meanwhile
// calls `poll`, which may throw.
StagePtr indexed_records(std::vector<Shard> shards, const NamedFormat& format,
                         const ShardOrder& order, const std::function<void()>& poll = {});

}  // namespace feedline::stages
