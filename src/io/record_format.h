#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "io/input.h"

namespace feedline {

// What a reader found at one place in a file.
struct Piece {
  std::string_view record{};  // Valid until the reader or its input is used again.
  bool is_record = true;      // False for what is passed over, such as a blank row.
  int64_t count = 1;          // How far it moves the numbering: the lines of a CSV row.
};

// Cuts one file into records. It keeps nothing from one piece to the next, since its input may be
// moved to the offset of any piece. Its errors need not say where they are: its caller does that.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // The number of the first piece.
  virtual int64_t first_number() const { return 0; }

  // Passes the next piece, which is a byte or more. Nothing at the end. If it throws after passing
  // the faulty piece, reading goes on from there; otherwise the error ends the file.
  virtual std::optional<Piece> next(Input& input) = 0;
};

// Immutable and thread-safe.
class RecordFormat {
 public:
  virtual ~RecordFormat() = default;

  // What its pieces are numbered as, for errors.
  virtual std::string_view unit() const { return "record"; }

  // Whether a plain file of this format starts with `head`. Nothing if any bytes may start one.
  virtual std::optional<bool> recognises(std::string_view /*head*/) const { return std::nullopt; }

  // Passes whatever precedes the first piece. `input` is at its start, and already inflated.
  virtual std::unique_ptr<RecordReader> open(Input& input) const = 0;
};

using RecordFormatPtr = std::shared_ptr<const RecordFormat>;

}  // namespace feedline
