#include <memory>

#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "bindings/nesting.h"
#include "io/output_file.h"
#include "profile/outline.h"
#include "profile/report.h"
#include "runtime/iteration.h"

namespace feedline::python {
namespace {

// Whatever may wait for an engine thread releases the GIL, since that thread may need it.
class PythonIterator {
 public:
  PythonIterator(const Plan& plan, const Options& options, std::optional<int64_t> epoch,
                 bool advance, nb::handle model, bool as_numpy)
      : nesting_(model),
        as_numpy_(as_numpy),
        iteration_(std::make_unique<Iteration>(plan.stage, options, EpochChoice{epoch, advance})) {}
  PythonIterator(const PythonIterator&) = delete;
  PythonIterator& operator=(const PythonIterator&) = delete;

  ~PythonIterator() {
    const WithoutGil released;
    iteration_.reset();
  }

  nb::object next() {
    release_dropped_objects();
    std::optional<Element> element = iteration_->try_next();
    if (!element) {
      // Python code of the pipeline can keep the GIL for long after the element has come.
      const WaitLog::Wait waiting(iteration_->waits());
      const WithoutGil released;
      element = iteration_->next(check_signals);
    }
    if (!element) throw nb::stop_iteration();
    return nesting_.pack(*std::move(element), as_numpy_);
  }

  void allow_behind(int64_t count) { iteration_->allow_behind(count); }

  nb::bytes save(int64_t back) {
    const std::string state = without_gil([&] { return iteration_->save(back); });
    return as_python_bytes(state);
  }

  void restore(const nb::bytes& state) {
    const std::string_view bytes = as_view(state);
    without_gil([&] { iteration_->restore(bytes); });
  }

  void stop() { iteration_->stop(); }

  void close() {
    without_gil([this] { iteration_->close(); });
    release_dropped_objects();
  }

  nb::tuple place() {
    const Iteration::Place place = iteration_->place();
    return nb::make_tuple(place.received, place.is_at_end, place.is_closed);
  }

  void report(const nb::bytes& path) {
    const std::string name = as_string(path);
    without_gil([&] { publish_file(name, report_page(iteration_->profile())); });
  }

  nb::dict stats() {
    const Stats stats = iteration_->profile().stats;
    nb::list stages;
    for (const StageStats& stage : stats.stages) {
      nb::list ops;
      for (const OpStats& op : stage.ops) ops.append(counters_of(op));
      const nb::dict entry = counters_of(stage);
      entry["wait_seconds"] = stage.wait_seconds;
      entry["faults"] = stage.faults;
      entry["peak_buffered_bytes"] = stage.peak_buffered_bytes;
      entry["ops"] = ops;
      stages.append(entry);
    }
    nb::dict all;
    all["elements"] = stats.elements;
    all["seconds"] = stats.seconds;
    all["wait_seconds"] = stats.wait_seconds;
    all["buffered_bytes"] = stats.buffered_bytes;
    all["peak_buffered_bytes"] = stats.peak_buffered_bytes;
    all["ram_budget"] = stats.ram_budget;
    all["stages"] = stages;
    all["bottleneck"] = dict_of(stats.bottleneck);
    return all;
  }

 private:
  template <class Body>
  static std::invoke_result_t<Body> without_gil(const Body& body) {
    const WithoutGil released;
    return body();
  }

  static nb::dict dict_of(const Bottleneck& bottleneck) {
    const auto name_or_none = [](const std::string& name) {
      return name.empty() ? nb::none() : to_python_text(name);
    };
    nb::list advice;
    for (const std::string& each : bottleneck.advice) advice.append(to_python_text(each));
    nb::dict entry;
    entry["stage"] = name_or_none(bottleneck.stage);
    entry["op"] = name_or_none(bottleneck.op);
    entry["summary"] = to_python_text(bottleneck.summary);
    entry["advice"] = advice;
    return entry;
  }

  template <class Counted>
  static nb::dict counters_of(const Counted& counted) {
    nb::dict entry;
    entry["name"] = to_python_text(counted.name);
    entry["elements"] = counted.elements;
    entry["bytes"] = counted.bytes;
    entry["seconds"] = counted.seconds;
    return entry;
  }

  Nesting nesting_;
  bool as_numpy_;
  std::unique_ptr<Iteration> iteration_;
};

}  // namespace

const bool kIteratorBound = register_bindings([](nb::module_& module) {
  nb::class_<Options>(module, "Options").def(nb::init<int, int64_t, double, bool, bool>());

  nb::class_<PythonIterator>(module, "Iterator")
      .def(nb::init<const Plan&, const Options&, std::optional<int64_t>, bool, nb::handle, bool>(),
           nb::arg("plan"), nb::arg("options"), nb::arg("epoch").none(), nb::arg("advance"),
           nb::arg("model").none(), nb::arg("as_numpy"))
      .def("__next__", &PythonIterator::next)
      .def("_save", &PythonIterator::save)
      .def("_allow_behind", &PythonIterator::allow_behind)
      .def("_restore", &PythonIterator::restore)
      .def("_stop", &PythonIterator::stop)
      .def("_close", &PythonIterator::close)
      .def("_place", &PythonIterator::place)
      .def("_report", &PythonIterator::report)
      .def("_stats", &PythonIterator::stats);

  module.def("outline", [](const Plan& plan) { return to_python_text(outline(*plan.stage)); });
});

}  // namespace feedline::python
