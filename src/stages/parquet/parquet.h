#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/graph.h"
#include "io/field.h"
#include "plan/stage.h"

// The rows of Parquet files. A library decodes each row group, and hands it over through Arrow's C
// data interface.
namespace feedline::stages {

// A file as it was before its footer was read. Reading fails once it has changed.
struct ParquetFile {
  std::string path;
  std::string absolute;  // The program may change its folder.
  uint64_t size = 0;
  int64_t modified_ns = 0;
  uint64_t ends = 0;
  std::vector<int64_t> group_rows{};

  // With no groups yet.
  static ParquetFile look_at(const std::string& path);
  // Throws FileChanged.
  void require_unchanged() const;
};

struct ParquetTable {
  std::vector<ParquetFile> files;
  std::vector<Field> fields;

  // Is given, all as scalars but the fourth:
  //  - the path, an int64 that differs between versions of the file, and the group's number in it;
  //  - a bool for each field, which says whether to read it;
  //  - the most bytes to decode, and the addresses of an ArrowArray and an ArrowSchema, as int64.
  // It exports the group there, unless that is too large or damaged. It returns the group's bytes
  // as an int64, and a string that describes the damage or is empty.
  CallbackPtr decode;
};

// With `shuffle`, each epoch reads the groups in another order.
StagePtr parquet(ParquetTable table, bool shuffle, std::optional<int64_t> seed);

// If the elements that reach the node of a map are rows of Parquet that nothing has looked at, only
// the fields that `function` reads are decoded. Call it before the node's input is used.
void narrow_parquet_columns(Node& map, const Graph& function);

}  // namespace feedline::stages
