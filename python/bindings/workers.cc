// Workers that Python starts, and the engine inside each of them.

#include "base/fail.h"
#include "base/host_lock.h"
#include "base/random.h"
#include "bindings/arrays.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "bindings/user_code.h"
#include "runtime/workers/worker_run.h"

namespace feedline::python {
namespace {

// In Python, a parcel is a list of buffers: its head, and then its arrays.
nb::list parcel_to_python(const Parcel& parcel) {
  nb::list buffers;
  buffers.append(as_python_bytes(parcel.head));
  for (const Tensor& array : parcel.arrays) buffers.append(to_array(array));
  return buffers;
}

Parcel parcel_from_python(nb::handle buffers) {
  Parcel parcel;
  for (size_t i = 0; i < nb::len(buffers); ++i) {
    const SharedObject view(checked(PyMemoryView_FromObject(nb::object(buffers[i]).ptr())));
    const Py_buffer& bytes = *PyMemoryView_GET_BUFFER(view.get().ptr());
    if (i == 0) {
      parcel.head.assign(static_cast<const char*>(bytes.buf), bytes.len);
    } else {
      parcel.arrays.push_back(Tensor::borrow(DType::kUInt8, {bytes.len}, bytes.buf, view.owner()));
    }
  }
  return parcel;
}

struct ParkedGilReleaser {  // NOLINT(cppcoreguidelines-special-member-functions)
  ~ParkedGilReleaser() { host_lock::release(); }
};

// For engine threads, which go on to wait or to copy: it does not keep the GIL for the next call.
template <class Body>
auto briefly_in_python(const Body& body) {
  const ParkedGilReleaser releaser;
  const GilLease gil;
  release_dropped_objects();
  return body();
}

// Over an object of feedline.executors._base.Workers.
class PythonTransport final : public Transport {
 public:
  explicit PythonTransport(nb::object workers) : workers_(std::move(workers)) {}

  void start(int worker) override {
    briefly_in_python([&] { call_python(workers_.get().attr("start"), nb::int_(worker)); });
  }

  void send(int worker, const Parcel& request) override {
    briefly_in_python([&] {
      call_python(workers_.get().attr("send"), nb::int_(worker), parcel_to_python(request));
    });
  }

  Reply receive(int worker, Nanos longest_wait) override {
    return briefly_in_python([&]() -> Reply {
      const nb::object reply = call_python(workers_.get().attr("receive"), nb::int_(worker),
                                           nb::float_(to_seconds(longest_wait)));
      const auto kind = static_cast<Reply::Kind>(nb::cast<int>(reply[0]));
      if (kind == Reply::Kind::kAnswered) return {kind, parcel_from_python(reply[1])};
      return {kind, {}, nb::cast<std::string>(reply[1])};
    });
  }

  void kill(int worker) override {
    briefly_in_python([&] { call_python(workers_.get().attr("kill"), nb::int_(worker)); });
  }

  void stop() override {
    briefly_in_python([&] { call_python(workers_.get().attr("stop")); });
  }

 private:
  SharedObject workers_;
};

class PythonWorkerSource final : public WorkerSource {
 public:
  PythonWorkerSource(const Settings& given, nb::object executor)
      : WorkerSource(given), executor_(std::move(executor)) {}

  std::unique_ptr<Transport> connect(const Shipment& shipment) const override {
    return briefly_in_python([&] {
      nb::list code;
      for (size_t i = 0; i < shipment.user_code.size(); ++i) {
        const UserCodePtr& each = shipment.user_code[i];
        nb::object entry = nb::none();
        if (each) entry = nb::make_tuple(to_python_text(shipment.callers[i]), take_apart(*each));
        code.append(entry);
      }
      return std::make_unique<PythonTransport>(
          call_python(executor_.get().attr("_connect"), parcel_to_python(shipment.plan), code));
    });
  }

  std::exception_ptr revive(const Error& error, const std::string& details) const override {
    if (details.empty()) return std::make_exception_ptr(error);
    return briefly_in_python([&] {
      nb::object exception = call_python(executor_.get().attr("_revive"), as_python_bytes(details));
      if (exception.is_none()) return std::make_exception_ptr(error);
      return std::make_exception_ptr(PythonError(error, std::move(exception)));
    });
  }

 private:
  SharedObject executor_;
};

// For the engine's work on a thread of Python's. Reading from a store needs another such thread.
template <class Body>
auto as_engine_thread(const Body& body) {
  const WithoutGil released;
  const ParkedGilReleaser releaser;
  return body();
}

class PythonWorker {
 public:
  PythonWorker(nb::handle plan, const nb::list& functions, nb::object describe)
      : functions_(functions), describe_(std::move(describe)) {
    UserCodeTable code;
    for (const nb::handle each : functions) {
      code.push_back(each.is_none() ? nullptr
                                    : make_callback(each[0], nb::cast<std::string>(each[1]),
                                                    nb::cast<Signature>(each[2])));
    }
    const DescribeError details_of = [this](const Error& error) {
      const auto* raised = dynamic_cast<const PythonError*>(&error);
      if (!raised) return std::string();
      const GilLease gil;
      return as_string(nb::cast<nb::bytes>(call_python(describe_, raised->exception())));
    };
    const Parcel parcel = parcel_from_python(plan);
    run_ = as_engine_thread([&] { return std::make_unique<WorkerRun>(parcel, code, details_of); });
  }

  nb::list serve(nb::handle request) {
    const Parcel parcel = parcel_from_python(request);
    const nb::list reply = parcel_to_python(as_engine_thread([&] { return run_->serve(parcel); }));
    release_dropped_objects();
    return reply;
  }

 private:
  nb::list functions_;  // The engine refers to them only weakly.
  nb::object describe_;
  std::unique_ptr<WorkerRun> run_;
};

void bind_workers(nb::module_& module) {
  module.def("use_workers", [](Options& options, nb::object executor, int count, double timeout,
                               double worthwhile) {
    const auto nanos = [](double seconds) { return Nanos(static_cast<int64_t>(seconds * 1e9)); };
    options.workers = std::make_shared<PythonWorkerSource>(
        WorkerSource::Settings{count, nanos(timeout), nanos(worthwhile)}, std::move(executor));
  });
  nb::class_<PythonWorker>(module, "Worker")
      .def(nb::init<nb::handle, const nb::list&, nb::object>())
      .def("serve", &PythonWorker::serve);
  module.def("seed_of_element", EagerDrawScope::seed);
}

const bool kWorkersBound = register_bindings(bind_workers);

}  // namespace
}  // namespace feedline::python
