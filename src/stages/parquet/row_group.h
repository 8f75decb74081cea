#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "io/arrow/arrow_column.h"
#include "plan/recipe.h"
#include "stages/parquet/parquet.h"

namespace feedline::stages {

// Where a row group is.
struct GroupPlace {
  const ParquetFile* file;
  int64_t number;     // In its file.
  int64_t first_row;  // The same.
  int64_t rows;

  // "row 5 of 'path'".
  std::string describe_row(int64_t row) const;
};

// What the rows of one group share. It is decoded once, by whichever thread first needs it.
class RowGroup final : public Payload {
 public:
  // `number` counts through all files. `token` is Runtime::restore_token() or null, and is kept
  // until the group is decoded.
  RowGroup(int64_t number, std::shared_ptr<const void> token)
      : index(number), token_(std::move(token)) {}

  static RowGroup& of(const Recipe& recipe) { return static_cast<RowGroup&>(*recipe.payload); }

  // Decodes the fields for which `wanted` is true, unless that is done. A failure is kept, and
  // becomes that of every row, so that the rows after it keep their positions.
  void load(const Node& node, const ParquetTable& table, const GroupPlace& place,
            const Tensor& wanted);
  bool is_loaded() const { return is_loaded_.load(std::memory_order_acquire); }

  // Once it is loaded. A field that was not wanted gives zeros, and empty lists.
  void read(const ParquetTable& table, int64_t row, std::span<Slot> out) const;
  size_t bytes() const { return bytes_; }

  Ref<Payload> without_values() override;

  const int64_t index;
  // In place of the group, for work that another process has sent: the values of one row.
  Element sent_row;

 private:
  void decode(const ParquetTable& table, const GroupPlace& place, const Tensor& wanted);

  std::mutex loading_;
  std::atomic<bool> is_loaded_ = false;
  ArrowBatch batch_;
  std::vector<std::optional<ArrowColumn>> columns_;
  size_t bytes_ = 0;
  std::exception_ptr fault_;
  std::shared_ptr<const void> token_;
  Ref<RowGroup> bare_;  // So that the rows share one group in a state.
};

}  // namespace feedline::stages
