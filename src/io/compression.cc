#include "io/compression.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/fail.h"

namespace feedline {
namespace {

// ISA-L counts bytes in 32 bits.
constexpr size_t kLargestIsalPiece = size_t{1} << 30;

class Inflater final : public Stream {
 public:
  Inflater(StreamPtr stored, Compression compression)
      : stored_(std::move(stored)), is_gzip_(compression == Compression::kGzip) {
    isal_inflate_init(&state_);
    state_.block_state = ISAL_BLOCK_FINISH;
  }

  size_t read(std::span<char> buffer) override {
    const auto room = static_cast<uint32_t>(std::min(buffer.size(), kLargestIsalPiece));
    while (fault_.empty()) {
      if (state_.block_state == ISAL_BLOCK_FINISH && !start_member()) return 0;
      const bool starved = state_.avail_in == 0 && !top_up();
      state_.next_out = reinterpret_cast<uint8_t*>(buffer.data());
      state_.avail_out = room;
      const int status = isal_inflate(&state_);
      if (status != ISAL_DECOMP_OK) {
        fault_ = status == ISAL_INCORRECT_CHECKSUM ? "does not match its checksum" : "is damaged";
      }
      if (state_.avail_out < room) return room - state_.avail_out;
      if (starved && fault_.empty() && state_.block_state != ISAL_BLOCK_FINISH) {
        fault_ = "is cut short";
      }
    }
    refuse();
  }

 private:
  [[noreturn]] void refuse() const {
    fail(Code::kDataLoss, "the {} stream {}", is_gzip_ ? "gzip" : "zlib", fault_);
  }

  std::string_view unread() const {
    return {reinterpret_cast<const char*>(state_.next_in), state_.avail_in};
  }

  // Returns whether more came.
  bool top_up() {
    const size_t kept = state_.avail_in;
    if (kept > 0) std::memmove(buffer_.data(), state_.next_in, kept);
    state_.next_in = reinterpret_cast<uint8_t*>(buffer_.data());
    const size_t got = stored_->read(std::span(buffer_).subspan(kept));
    state_.avail_in += got;
    return got > 0;
  }

  // Returns false at the end. Zeros may follow the last member, as on tapes.
  bool start_member() {
    while (has_started_ && (state_.avail_in > 0 || top_up()) && *state_.next_in == 0) {
      ++state_.next_in;
      --state_.avail_in;
    }
    // ISA-L forgets a header's flags between calls, so it must see the header whole.
    while (state_.avail_in < kLongestHeader && top_up()) {
    }
    if (has_started_ && state_.avail_in == 0) return false;
    if (has_started_ && (!is_gzip_ || claimed_compression(unread()) != Compression::kGzip)) {
      fault_ = "is followed by other bytes";
      refuse();
    }
    has_started_ = true;
    isal_inflate_reset(&state_);
    state_.crc_flag = is_gzip_ ? ISAL_GZIP : ISAL_ZLIB;
    return true;
  }

  static constexpr size_t kLongestHeader = size_t{72} << 10;

  StreamPtr stored_;
  bool is_gzip_;
  bool has_started_ = false;
  std::string_view fault_;
  std::vector<char> buffer_ = std::vector<char>(size_t{128} << 10);
  inflate_state state_{};
};

}  // namespace

Compression claimed_compression(std::string_view head) {
  if (head.size() < 2) return Compression::kNone;
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(head[i]); };
  if (head.starts_with("\x1f\x8b") && (head.size() < 4 || (byte(2) == 8 && byte(3) < 0x20))) {
    return Compression::kGzip;
  }
  // RFC 1950: deflate with a window of 32 KiB at most, no preset dictionary, and a check.
  const bool is_zlib =
      (byte(0) & 0x8f) == 8 && (byte(1) & 0x20) == 0 && ((byte(0) << 8) | byte(1)) % 31 == 0;
  return is_zlib ? Compression::kZlib : Compression::kNone;
}

bool inflates(std::string_view head, Compression compression, bool is_whole) {
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = compression == Compression::kGzip ? ISAL_GZIP : ISAL_ZLIB;
  state->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(head.data()));
  state->avail_in = std::min(head.size(), kLargestIsalPiece);
  std::vector<uint8_t> unused(size_t{64} << 10);
  while (state->avail_out == 0 && state->block_state != ISAL_BLOCK_FINISH) {
    state->next_out = unused.data();
    state->avail_out = unused.size();
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK) return false;
  }
  return !is_whole || state->block_state == ISAL_BLOCK_FINISH;
}

StreamPtr inflate(StreamPtr stored, Compression compression) {
  return std::make_unique<Inflater>(std::move(stored), compression);
}

struct Deflater::State {
  isal_zstream stream{};
  std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> tables{};
  std::array<char, size_t{64} << 10> out{};
};

Deflater::Deflater(Compression compression, Sink sink)
    : state_(std::make_unique<State>()), sink_(std::move(sink)) {
  isal_zstream& stream = state_->stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = compression == Compression::kGzip ? IGZIP_GZIP : IGZIP_ZLIB;
  stream.level = 2;
  stream.level_buf = state_->tables.data();
  stream.level_buf_size = state_->tables.size();
}

Deflater::~Deflater() = default;

void Deflater::write(std::string_view bytes, Then then) {
  for (; bytes.size() > kLargestIsalPiece; bytes.remove_prefix(kLargestIsalPiece)) {
    write(bytes.substr(0, kLargestIsalPiece), Then::kMore);
  }
  isal_zstream& stream = state_->stream;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  stream.flush = then == Then::kFlush ? SYNC_FLUSH : NO_FLUSH;
  stream.end_of_stream = then == Then::kFinish ? 1 : 0;
  for (bool more = true; more;) {
    stream.next_out = reinterpret_cast<uint8_t*>(state_->out.data());
    stream.avail_out = state_->out.size();
    if (isal_deflate(&stream) != COMP_OK) fail(Code::kUnknown, "compressing failed");
    sink_({state_->out.data(), state_->out.size() - stream.avail_out});
    more = then == Then::kFinish ? stream.internal_state.state != ZSTATE_END
                                 : stream.avail_in > 0 || stream.avail_out == 0;
  }
}

}  // namespace feedline
