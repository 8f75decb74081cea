#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "io/compression.h"
#include "io/file.h"

// Files that exist only as bytes.
namespace feedline::test {

class FileInMemory final : public File {
 public:
  explicit FileInMemory(std::string_view bytes) : bytes_(bytes) {}

  FileVersion version() const override { return {bytes_.size()}; }
  void read(uint64_t offset, std::span<char> buffer) const override {
    if (bytes_.copy(buffer.data(), buffer.size(), offset) < buffer.size()) {
      throw std::logic_error("a read passed the end of the file");
    }
  }

 private:
  std::string_view bytes_;
};

inline std::string compressed(std::string_view bytes, Compression compression) {
  std::string out;
  Deflater(compression, [&](std::string_view piece) {
    out += piece;
  }).write(bytes, Deflater::Then::kFinish);
  return out;
}

}  // namespace feedline::test
