#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/slot.h"

namespace feedline::imaging {

// Images that are computed a few rows at a time, in any order. The rows of a batch are numbered
// through all of its images. An implementation keeps its scratch memory from one use to the next.
class Rows {
 public:
  Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  // Gives `out` the shape (count, width, channels), and fills it.
  virtual void read(int64_t first, int64_t count, Slot& out) = 0;

  // The row, if it already lies in memory in one piece; else null.
  virtual const std::byte* find(int64_t /*row*/) const { return nullptr; }
};

// Computes each pixel of `out` from the same pixel of `in`, whatever their height and width.
using PixelMap = std::function<void(const Tensor& in, Slot& out)>;

// Other rows, put through pixel maps one after another.
class MappedRows final : public Rows {
 public:
  void open(Rows& base, std::span<const PixelMap> maps) {
    base_ = &base;
    maps_ = maps;
    bands_.resize(maps.size());
  }

  void read(int64_t first, int64_t count, Slot& out) override {
    const auto band = [&](size_t i) -> Slot& { return i < maps_.size() ? bands_[i] : out; };
    base_->read(first, count, band(0));
    for (size_t i = 0; i < maps_.size(); ++i) maps_[i](bands_[i].value(), band(i + 1));
  }

  const std::byte* find(int64_t row) const override {
    return maps_.empty() ? base_->find(row) : nullptr;
  }

 private:
  Rows* base_ = nullptr;
  std::span<const PixelMap> maps_;
  std::vector<Slot> bands_;
};

}  // namespace feedline::imaging
