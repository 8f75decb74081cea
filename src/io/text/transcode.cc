#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/fail.h"
#include "base/utf8.h"
#include "io/text/encoding.h"

namespace feedline {
namespace {

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

// Python writes "utf-16-le", "euc_kr" and "mac-roman" for iconv's "utf-16le", "euc-kr",
// "macintosh".
Converter open_converter(std::string_view encoding) {
  std::string hyphenated(encoding == "mac-roman" ? "macintosh" : encoding);
  std::ranges::replace(hyphenated, '_', '-');
  std::string joined = hyphenated;
  std::erase(joined, '-');
  for (const std::string& name : {hyphenated, joined}) {
    iconv_t converter = iconv_open("UTF-8", name.c_str());
    if (reinterpret_cast<intptr_t>(converter) != -1) return {converter, iconv_close};
  }
  fail(Code::kUnimplemented, "this system cannot decode the encoding {}", excerpt(encoding));
}

class Transcoder final : public Stream {
 public:
  Transcoder(StreamPtr source, std::string_view encoding)
      : source_(std::move(source)), encoding_(encoding), converter_(open_converter(encoding)) {}

  size_t read(std::span<char> buffer) override {
    while (ready_.empty() && !ended_) convert_more();
    const size_t size = ready_.copy(buffer.data(), buffer.size());
    ready_.remove_prefix(size);
    return size;
  }

 private:
  static constexpr size_t kBlockBytes = size_t{32} << 10;

  // Returns iconv's error number, or 0. With no input, it gives up what it was holding back.
  int convert(char** from, size_t* size) {
    char* to = output_.data();
    size_t room = output_.size();
    const bool failed = iconv(converter_.get(), from, size, &to, &room) == static_cast<size_t>(-1);
    ready_ = {output_.data(), output_.size() - room};
    return failed ? errno : 0;
  }

  void convert_more() {
    const int problem = left_ > 0 ? convert(&next_, &left_) : 0;
    if (!ready_.empty()) return;
    if (problem == EILSEQ) {
      fail(Code::kDataLoss, "the bytes {} are not valid in the encoding {}",
           excerpt({next_, std::min<size_t>(left_, 4)}), encoding_);
    }
    // What is left is the start of a character.
    std::copy_n(next_, next_ == input_.data() ? 0 : left_, input_.data());
    next_ = input_.data();
    const size_t added = source_->read(std::span(input_).subspan(left_));
    left_ += added;
    if (added > 0) return;
    if (left_ > 0) fail(Code::kDataLoss, "the file ends inside a character of {}", encoding_);
    convert(nullptr, nullptr);
    ended_ = true;
  }

  StreamPtr source_;
  std::string encoding_;
  Converter converter_;
  std::vector<char> input_ = std::vector<char>(kBlockBytes);
  std::vector<char> output_ = std::vector<char>(kBlockBytes);
  char* next_ = input_.data();  // The `left_` bytes of input that are not yet converted.
  size_t left_ = 0;
  std::string_view ready_;  // Output that is not yet read.
  bool ended_ = false;
};

class ViewStream final : public Stream {
 public:
  explicit ViewStream(std::string_view bytes) : rest_(bytes) {}

  size_t read(std::span<char> buffer) override {
    const size_t size = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
};

}  // namespace

StreamPtr transcode(StreamPtr source, std::string_view encoding) {
  return std::make_unique<Transcoder>(std::move(source), encoding);
}

std::string transcode(std::string_view bytes, std::string_view encoding) {
  Transcoder stream(std::make_unique<ViewStream>(bytes), encoding);
  std::string result;
  std::array<char, 4096> block{};
  while (const size_t size = stream.read(block)) result.append(block.data(), size);
  return result;
}

}  // namespace feedline
