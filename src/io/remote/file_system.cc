#include "io/remote/file_system.h"

#include <atomic>

#include "base/fail.h"
#include "base/host_lock.h"

namespace feedline::remote {
namespace {

constinit std::atomic<FileSystem*> installed_file_system{nullptr};

}  // namespace

void install_file_system(FileSystem* system) { installed_file_system = system; }

FileSystem& file_system_for(const std::string& url) {
  FileSystem* system = installed_file_system;
  if (!system) {
    fail(Code::kUnimplemented, "'{}' is a URL, and only the Python package reads those", url);
  }
  host_lock::release();
  system->prepare();
  return *system;
}

}  // namespace feedline::remote
