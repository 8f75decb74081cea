#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/store/chunk_index.h"
#include "io/store/folder.h"
#include "io/store/source_lists.h"

// The folder that Dataset::save() writes.
namespace feedline::store {

// Elements in a row that have the same shard.
struct ShardRun {
  int64_t shard = 0;
  int64_t count = 0;
};

struct Manifest {
  uint64_t id = 0;      // Names the folder of its chunks.
  uint64_t digest = 0;  // Of the elements.
  int64_t chunks = 0;
  ElementSpec spec;
  std::string structure;  // How the components nest. The engine only keeps it.
  std::vector<ShardRun> shards;

  int64_t length() const;
  std::string encode() const;
  static Manifest decode(std::string_view sealed);
};

// Until commit() returns, whatever was saved at the path before stays as it is.
class SaveWriter {
 public:
  SaveWriter(std::string path, ElementSpec spec, std::string structure, bool compress);
  SaveWriter(const SaveWriter&) = delete;
  SaveWriter& operator=(const SaveWriter&) = delete;
  // Removes what it wrote, unless that was committed.
  ~SaveWriter();

  void add(const Element& element, int64_t shard);
  void commit();

 private:
  void end_chunk();

  std::string path_;
  bool compress_;
  Manifest manifest_;
  std::unique_ptr<Lease> lease_;
  std::optional<ChunkWriter> chunk_;
  int64_t length_ = 0;
};

// While it lives, a later save to the same path leaves its chunks alone. Immutable.
struct SavedDataset {
  // Reads the head of every chunk.
  static std::shared_ptr<const SavedDataset> open(const std::string& path, const Poll& poll);

  std::string path;
  Manifest manifest;
  ChunkIndex index;
  std::unique_ptr<Lease> lease;
};

}  // namespace feedline::store
