#include "stages/open_rows.h"

#include <algorithm>

#include "plan/recipe_wire.h"

namespace feedline::stages {

void OpenRows::add(RowSpan piece, std::span<const int64_t> sizes) {
  size_t row = 0;
  while (row < rows_.size() && !std::ranges::equal(sizes, room_of(row), std::less_equal())) ++row;
  if (row == rows_.size()) {
    rows_.emplace_back();
    room_.insert(room_.end(), lengths_.begin(), lengths_.end());
  }
  rows_[row].push_back(std::move(piece));
  const std::span<int64_t> room = room_of(row);
  std::ranges::transform(room, sizes, room.begin(), std::minus());
  if (std::ranges::count(room, 0) > 0) close(row);
  if (std::ssize(rows_) > most_) close_oldest();
}

void OpenRows::close(size_t row) {
  closed_.tail().push_back(form_.make(std::move(rows_[row])));
  rows_.erase(rows_.begin() + static_cast<ptrdiff_t>(row));
  const auto first = room_.begin() + static_cast<ptrdiff_t>(row * lengths_.size());
  room_.erase(first, first + std::ssize(lengths_));
}

void OpenRows::save(RecipeWriter& out) const {
  out.count(rows_.size());
  for (const RowSpans& row : rows_) write_pieces(row, out);
  for (const int64_t room : room_) out.count(room);
}

void OpenRows::restore(RecipeReader& in) {
  rows_.resize(in.length());
  for (RowSpans& row : rows_) row = read_pieces(in, form_.node().input());
  for (size_t row = 0; row < rows_.size(); ++row) {
    for (const int64_t length : lengths_) room_.push_back(in.index(length + 1));
  }
  if (std::ranges::count(room_, 0) > 0) damaged("an open row is full");
}

}  // namespace feedline::stages
