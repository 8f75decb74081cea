// The engine's FileSystem, which feedline/_stores/service.py serves, and the settings for stores.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

#include "base/fork.h"
#include "base/urls.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "io/remote/file_system.h"
#include "io/remote/remote_file.h"
#include "io/remote/settings.h"

namespace feedline::python {
namespace {

using remote::Request;

// Requests go into a queue, and a byte on a pipe wakes the Python thread that serves it. So engine
// threads do not need the GIL to read.
class ServedFileSystem final : public remote::FileSystem {
 public:
  void prepare() override {
    if (is_served()) return;
    const WithGilAgain gil;
    const nb::object service =
        checked(guarded([] { return PyImport_ImportModule("feedline._stores.service"); }));
    call_python(service.attr("current"));
  }

  void submit(std::shared_ptr<Request> request) override {
    {
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(request));
    }
    drop_unwanted();
  }

  void drop_unwanted() override {
    if (!is_served() || is_woken_.exchange(true)) return;
    // It cannot fail, since the pipe is never closed, and never holds more than this byte.
    [[maybe_unused]] const ssize_t written = write(pipe_, "", 1);
  }

  void wait(const std::function<void()>& pause) override {
    if (PyGILState_Check() != 0) {
      const WithoutGil released;
      pause();
    } else {
      pause();
    }
    if (PyGILState_GetThisThreadState() != nullptr) check_signals();
  }

  void serve_through(int pipe) {
    take();  // In a forked child, these are the parent's.
    pipe_ = pipe;
    generation_ = fork_generation();
  }

  std::vector<std::shared_ptr<Request>> take() {
    is_woken_ = false;
    const std::lock_guard lock(mutex_);
    return std::exchange(queue_, {});
  }

 private:
  bool is_served() const { return generation_ == fork_generation(); }

  ForkSafeMutex mutex_;
  std::vector<std::shared_ptr<Request>> queue_;
  std::atomic<bool> is_woken_ = false;
  std::atomic<int> pipe_ = -1;
  std::atomic<uint64_t> generation_ = UINT64_MAX;
};

void bind_store_requests(nb::module_& module) {
  static ServedFileSystem& system = *new ServedFileSystem;  // Threads may outlive static objects.
  remote::install_file_system(&system);
  module.def("serve_requests_through", [](int pipe) { system.serve_through(pipe); });
  module.def("take_requests", [] { return system.take(); });
  nb::class_<Request>(module, "Request")
      .def_prop_ro("url", [](const Request& self) { return as_python_bytes(self.range().url); })
      .def_prop_ro("offset", [](const Request& self) { return self.range().offset; })
      .def_prop_ro("size", [](const Request& self) { return self.range().size; })
      .def_prop_ro("is_pinned", [](const Request& self) { return self.range().is_pinned; })
      .def_prop_ro("delay", [](const Request& self) { return self.range().delay; })
      .def_prop_ro("is_wanted", &Request::is_wanted)
      .def("begin", &Request::begin)
      .def("receive", [](Request& self, const nb::bytes& bytes) { self.receive(as_view(bytes)); })
      .def("finish", [](Request& self) { self.finish(std::nullopt); })
      .def("fail", [](Request& self, int code, const std::string& cause, bool is_transient) {
        self.finish(remote::Failure{static_cast<Code>(code), cause, is_transient});
      });
}

void bind_store_settings(nb::module_& module) {
  using remote::Settings;
  nb::class_<Settings>(module, "StoreSettings")
      .def_static("current", remote::settings)
      .def("apply", remote::set_settings)
      .def_rw("block_bytes", &Settings::block_bytes)
      .def_rw("read_ahead_bytes", &Settings::read_ahead_bytes)
      .def_rw("retries", &Settings::retries)
      .def_rw("timeout", &Settings::timeout)
      .def_rw("deadline", &Settings::deadline)
      .def_rw("cache_dir", &Settings::cache_dir)
      .def_rw("cache_bytes", &Settings::cache_bytes);
  module.def("back_off", remote::back_off);
}

}  // namespace

const bool kRemoteBound = register_bindings([](nb::module_& module) {
  bind_store_requests(module);
  bind_store_settings(module);
  module.def("hide_credentials", [](const nb::bytes& text) {
    return as_python_bytes(hide_credentials(as_string(text)));
  });
  nb::class_<File>(module, "StoredObject")
      .def_static("open",
                  [](const nb::bytes& url) {
                    const std::string name = as_string(url);
                    const WithoutGil released;
                    return std::shared_ptr(remote::open_object(name, remote::Access::kUnknown));
                  })
      .def_prop_ro("size", [](const File& self) { return self.version().size; })
      .def("read", [](const File& self, uint64_t offset, size_t size) {
        nb::object bytes =
            checked(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
        const std::span<char> room(PyBytes_AS_STRING(bytes.ptr()), size);
        {
          const WithoutGil released;
          self.read(offset, room);
        }
        return bytes;
      });
});

}  // namespace feedline::python
