#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "stages/pieces.h"

namespace feedline::stages {

// The rows that pack is filling, oldest first. Rows and sizes have a number for each component.
class OpenRows {
 public:
  // Rows that it closes become recipes of `form`, at the end of `closed`. Both outlive it.
  OpenRows(std::span<const int64_t> lengths, int64_t most, const PiecesForm& form,
           RecipeQueue& closed)
      : lengths_(lengths), most_(most), form_(form), closed_(closed) {}

  bool empty() const { return rows_.empty(); }
  // In the first component of the oldest row, or of a new one if there is none.
  int64_t first_room() const { return empty() ? lengths_[0] : room_[0]; }

  // Puts a piece that fits a new row into the oldest row that has room, or else into a new one, for
  // which the oldest may have to close. A row closes as soon as one of its components is full.
  void add(RowSpan piece, std::span<const int64_t> sizes);
  void close_oldest() { close(0); }

  void save(RecipeWriter& out) const;
  void restore(RecipeReader& in);

 private:
  std::span<int64_t> room_of(size_t row) {
    return std::span(room_).subspan(row * lengths_.size(), lengths_.size());
  }
  void close(size_t row);

  std::span<const int64_t> lengths_;
  int64_t most_;
  const PiecesForm& form_;
  RecipeQueue& closed_;
  std::vector<RowSpans> rows_;
  std::vector<int64_t> room_;  // By row, then component.
};

}  // namespace feedline::stages
