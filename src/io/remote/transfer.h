#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"
#include "io/remote/settings.h"

namespace feedline::remote {

// A range of an object on its way into memory. After a fault it goes on from the last byte that
// came. All its bytes are of one version. Dropping it stops the work. One thread at a time.
class Transfer {
 public:
  // Starts it. With no `pinned` version it takes the first that it meets, and the range is cut to
  // fit. A version's `modified_ns` is a hash of the store's tag, and 0 if there is none.
  Transfer(const std::string& url, uint64_t offset, uint64_t size,
           std::optional<FileVersion> pinned, const Settings& settings);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // These wait, and meanwhile call checkpoint(). They throw FileChanged for another version.
  FileVersion version();
  // The first `size` bytes of the range, valid while it lives.
  std::string_view first(uint64_t size);

 private:
  class Progress;
  class Attempt;

  std::shared_ptr<Progress> progress_;
};

}  // namespace feedline::remote
