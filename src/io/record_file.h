#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/record_format.h"

namespace feedline {

// Where a piece starts. In a compressed file the offset is that in the inflated content.
struct RecordPosition {
  int64_t number = 0;
  uint64_t offset = 0;
};

// How to read files of one kind.
struct RecordReading {
  RecordFormatPtr format;
  // What the user says. It settles only what the content leaves in doubt.
  std::optional<bool> is_compressed{};
};

// The pieces of one file. Its errors give path, number and offset. One thread at a time.
class RecordFile {
 public:
  RecordFile(std::string path, const std::shared_ptr<const File>& file,
             const RecordReading& reading, size_t block_size);

  // Whether move_to() is quick, and can go backwards.
  bool is_seekable() const { return input_.size().has_value(); }

  // Of the piece that next() gives next.
  RecordPosition position() const { return {number_, input_.offset()}; }
  // `extent`, if known, is how many bytes the piece has, so that one read fetches it.
  void move_to(RecordPosition position, size_t extent = 0);

  // Gives back the memory that a large piece, or the last block, took.
  void trim() { input_.trim(); }

  // Nothing at the end. After a fault that cannot be passed, the end comes next.
  std::optional<Piece> next();
  bool is_broken() const { return is_broken_; }

 private:
  std::string place(RecordPosition position) const;

  std::string path_;
  RecordFormatPtr format_;
  Input input_;
  std::unique_ptr<RecordReader> reader_;
  int64_t number_ = 0;
  bool is_broken_ = false;
};

}  // namespace feedline
