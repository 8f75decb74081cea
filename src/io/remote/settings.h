#pragma once

#include <cstdint>
#include <string>

namespace feedline::remote {

// How this process talks to stores. docs/stores.md explains each.
struct Settings {
  int64_t block_bytes = int64_t{4} << 20;
  int64_t read_ahead_bytes = int64_t{256} << 20;
  int64_t retries = 8;
  double timeout = 20;
  double deadline = 120;
  std::string cache_dir;  // Empty for no cache.
  int64_t cache_bytes = int64_t{10} << 30;
};

// Thread-safe. An open file keeps the settings that it was opened with.
Settings settings();
void set_settings(const Settings& wanted);

// The seconds to wait after that many failures in a row. It is partly random, so that the readers
// whom one fault has hit do not all come back at once.
double back_off(int64_t failures);

}  // namespace feedline::remote
