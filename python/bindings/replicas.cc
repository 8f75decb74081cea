// distribute, and a framework's process group as the engine sees it.

#include "base/fail.h"
#include "base/wire.h"
#include "bindings/bind.h"
#include "bindings/bytes.h"
#include "bindings/errors.h"
#include "runtime/conversation.h"
#include "stages/replicas/distribute.h"

namespace feedline::python {
namespace {

// Only threads that are waiting in a call from Python use it.
class PythonGroup final : public ProcessGroup {
 public:
  PythonGroup(const Replica& self, double timeout, nb::object store)
      : ProcessGroup(self, timeout), store_(std::move(store)) {}

  void put(const std::string& key, const std::string& value) override {
    const WithGilAgain gil;
    call_python(store_.get().attr("put"), to_python_text(key), as_python_bytes(value));
  }

  std::optional<std::string> get(const std::string& key) override {
    const WithGilAgain gil;
    const nb::object value = call_python(store_.get().attr("get"), to_python_text(key));
    if (value.is_none()) return std::nullopt;
    return as_string(nb::cast<nb::bytes>(value));
  }

  void erase(const std::string& key) override {
    const WithGilAgain gil;
    call_python(store_.get().attr("erase"), to_python_text(key));
  }

 private:
  SharedObject store_;
};

struct SharedGroup {
  std::shared_ptr<ProcessGroup> group;
};

// Every replica's number, by rank.
std::vector<int64_t> gather_numbers(Conversation& others, std::string_view topic, int64_t own) {
  const WithoutGil released;
  Writer message;
  message.integer(own);
  const auto concatenate = [](std::span<const std::string> all) { return join(all, ""); };
  const std::string verdict = others.settle(topic, message.take(), concatenate, check_signals);
  Reader in(verdict);
  std::vector<int64_t> numbers(others.self().count);
  for (int64_t& number : numbers) number = in.integer();
  return numbers;
}

void bind_replicas(nb::module_& module) {
  module.def("distribute", [](const Plan& input, int64_t count, int64_t rank, bool pads,
                              bool by_source, bool mask_errors) {
    const Distribution distribution{
        pads ? Distribution::Remainder::kPad : Distribution::Remainder::kDrop,
        by_source ? Distribution::By::kSource : Distribution::By::kBatch, mask_errors};
    return Plan{stages::distribute(input.stage, {count, rank}, distribution)};
  });
  nb::class_<SharedGroup>(module, "ProcessGroup")
      .def("__init__",
           [](SharedGroup* self, int64_t count, int64_t rank, double timeout, nb::object store) {
             new (self) SharedGroup{
                 std::make_shared<PythonGroup>(Replica{count, rank}, timeout, std::move(store))};
           })
      .def("give_to",
           [](const SharedGroup& self, Options& options) { options.group = self.group; });
  nb::class_<Conversation>(module, "Conversation")
      .def("__init__", [](Conversation* self, const SharedGroup& shared,
                          double timeout) { new (self) Conversation(shared.group, timeout); })
      .def("gather", gather_numbers);
}

const bool kReplicasBound = register_bindings(bind_replicas);

}  // namespace
}  // namespace feedline::python
