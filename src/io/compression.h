#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "io/stream.h"

namespace feedline {

enum class Compression : uint8_t { kNone, kGzip, kZlib };

// What a file that starts with `head` claims to be. One in a thousand plain files claims zlib.
Compression claimed_compression(std::string_view head);

// Whether `head` inflates without a fault: to its end if it `is_whole`.
bool inflates(std::string_view head, Compression compression, bool is_whole);

// The content of a gzip file, which may have several members, or of a zlib stream.
StreamPtr inflate(StreamPtr stored, Compression compression);

// Compresses, and passes the result on in pieces. One thread at a time.
class Deflater {
 public:
  using Sink = std::function<void(std::string_view)>;
  enum class Then : uint8_t {
    kMore,
    kFlush,  // All that was written so far can be inflated from what the sink has.
    kFinish,
  };

  Deflater(Compression compression, Sink sink);
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater();

  void write(std::string_view bytes, Then then);

 private:
  struct State;
  std::unique_ptr<State> state_;
  Sink sink_;
};

}  // namespace feedline
