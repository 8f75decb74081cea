#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/file.h"
#include "io/source_log.h"

// Objects in a store, as Files. Every read gives bytes of the version that was opened, or throws
// FileChanged. Reads that follow each other are fetched ahead, in parallel.
namespace feedline::remote {

enum class Access : uint8_t {
  kUnknown,
  kInOrder,  // From start to end, so reading ahead begins at once.
};

// It takes one round trip, which also fetches the first bytes.
std::unique_ptr<File> open_object(const std::string& url, Access access);

// For a version that was seen before. It takes no round trip.
std::unique_ptr<File> reopen_object(const std::string& url, FileVersion version, Access access);

// SourceStamp::is_current() for a URL. Throws if the store does not say.
bool is_object_current(const SourceStamp& stamp);

}  // namespace feedline::remote
