#include "bindings/user_code.h"

#include "base/fail.h"
#include "bindings/errors.h"

namespace feedline::python {
namespace {

class WeakObject {
 public:
  explicit WeakObject(nb::handle object)
      : reference_(checked(PyWeakref_NewRef(object.ptr(), nullptr))) {}

  nb::object get() const {
    nb::object object = call_python(reference_.get());
    if (object.is_none()) fail(Code::kFailedPrecondition, "its dataset has been collected");
    return object;
  }

 private:
  SharedObject reference_;
};

// User code may keep its arguments, and write to them.
nb::object pack_copies(const Signature& signature, const Element& arguments) {
  Element copies;
  copies.reserve(arguments.size());
  for (const Tensor& argument : arguments) copies.push_back(argument.clone());
  return signature.arguments.pack(std::move(copies), signature.as_numpy);
}

nb::object call_with(nb::handle function, nb::handle arguments) {
  return checked(guarded([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
}

Element take_results(const Signature& signature, nb::handle value, const UserCode& code) {
  try {
    return signature.results.flatten(value, signature.spec);
  } catch (Error& error) {
    error.prefix(text("a value from {}", code.describe()));
    throw;
  }
}

class PythonCallback final : public Callback {
 public:
  PythonCallback(nb::handle function, std::string description, Signature signature)
      : function_(function),
        description_(std::move(description)),
        signature_(std::move(signature)) {}

  std::string describe() const override { return description_; }

  Element call(const Element& arguments) const override {
    const GilLease gil;
    const nb::object result = call_with(function_.get(), pack_copies(signature_, arguments));
    return take_results(signature_, result, *this);
  }

  nb::tuple parts() const {
    return nb::make_tuple(function_.get(), to_python_text(description_), signature_.given.get());
  }

 private:
  WeakObject function_;
  std::string description_;
  Signature signature_;
};

class PythonPass final : public Generator::Pass {
 public:
  PythonPass(nb::handle pass, const Signature& signature, const UserCode& code)
      : pass_(pass), signature_(signature), code_(code) {}

  std::optional<Element> next() override { return next_into({}, 0); }

  std::optional<Element> next_into(std::span<Tensor> columns, int64_t row) override {
    const GilLease gil;
    static const nb::handle attribute = nb::handle(PyUnicode_InternFromString("iterator"));
    const nb::object iterator = checked(PyObject_GetAttr(pass_.get().ptr(), attribute.ptr()));
    PyObject* item = guarded([&] { return PyIter_Next(iterator.ptr()); });
    exhausted_ = !item && !PyErr_Occurred();
    if (exhausted_) return std::nullopt;
    const nb::object value = checked(item);
    if (!columns.empty() && signature_.results.copy_if_plain(value, columns, row)) return Element();
    return take_results(signature_, value, code_);
  }

  void close() override {
    try {
      const GilLease gil;
      call_python(pass_.get().attr("close"), nb::bool_(exhausted_));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): Python is exiting, or has done this.
    }
  }

 private:
  WeakObject pass_;
  const Signature& signature_;
  const UserCode& code_;
  bool exhausted_ = false;
};

class PythonGenerator final : public Generator {
 public:
  PythonGenerator(nb::handle source, std::string description, Signature signature)
      : source_(source), description_(std::move(description)), signature_(std::move(signature)) {}

  std::string describe() const override { return description_; }

  std::unique_ptr<Pass> start(const Element& arguments, uint64_t key) const override {
    const GilLease gil;
    const nb::object pass =
        call_python(source_.get(), nb::int_(key), pack_copies(signature_, arguments));
    return std::make_unique<PythonPass>(pass, signature_, *this);
  }

 private:
  WeakObject source_;
  std::string description_;
  Signature signature_;
};

}  // namespace

CallbackPtr make_callback(nb::handle function, std::string description, Signature signature) {
  return std::make_shared<PythonCallback>(function, std::move(description), std::move(signature));
}

nb::tuple take_apart(const UserCode& callback) {
  return dynamic_cast<const PythonCallback&>(callback.unwrapped()).parts();
}

GeneratorPtr make_generator(nb::handle source, std::string description, Signature signature) {
  return std::make_shared<PythonGenerator>(source, std::move(description), std::move(signature));
}

}  // namespace feedline::python
