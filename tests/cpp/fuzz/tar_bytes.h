#pragma once

#include <string>
#include <string_view>

#include "base/fail.h"

// Tar archives that exist only as bytes.
namespace feedline::test {

// Makes the checksum of the header at `offset` right.
inline void sign_tar_header(std::string& bytes, size_t offset) {
  bytes.replace(offset + 148, 8, 8, ' ');
  unsigned sum = 0;
  for (const char byte : std::string_view(bytes).substr(offset, 512)) {
    sum += static_cast<uint8_t>(byte);
  }
  bytes.replace(offset + 148, 6, text("{:06o}", sum));
}

inline std::string tar_member(std::string_view name, std::string_view content, char type = '0') {
  std::string bytes(512, '\0');
  bytes.replace(0, name.size(), name);
  bytes.replace(124, 11, text("{:011o}", content.size()));
  bytes[156] = type;
  bytes.replace(257, 5, "ustar");
  sign_tar_header(bytes, 0);
  bytes += content;
  bytes.resize((bytes.size() + 511) / 512 * 512);
  return bytes;
}

inline std::string tar_end() {
  std::string zeros(1024, '\0');
  return zeros;
}

}  // namespace feedline::test
