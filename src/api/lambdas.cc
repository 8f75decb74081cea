#include "api/lambdas.h"

#include <algorithm>

#include "stages/tracing.h"

namespace feedline {
namespace {

// The user may go on to change a tensor that they can still see.
void make_private(Element& results, const Element& arguments) {
  for (Tensor& result : results) {
    const auto is_result = [&](const Tensor& argument) { return argument.data() == result.data(); };
    if (result && !result.is_exclusive() && std::ranges::none_of(arguments, is_result)) {
      result = result.clone();
    }
  }
}

class LambdaCallback final : public Callback {
 public:
  explicit LambdaCallback(Dataset::LambdaMap lambda) : lambda_(std::move(lambda)) {}

  std::string describe() const override { return "a C++ lambda"; }

  Element call(const Element& arguments) const override {
    Element results = lambda_(arguments);
    make_private(results, arguments);
    return results;
  }

 private:
  Dataset::LambdaMap lambda_;
};

class LambdaPass final : public Generator::Pass {
 public:
  explicit LambdaPass(std::function<std::optional<Element>()> next) : next_(std::move(next)) {}

  std::optional<Element> next() override {
    std::optional<Element> element = next_();
    if (element) make_private(*element, {});
    return element;
  }

 private:
  std::function<std::optional<Element>()> next_;
};

class LambdaGenerator final : public Generator {
 public:
  explicit LambdaGenerator(Dataset::GeneratorFactory factory) : factory_(std::move(factory)) {}

  std::string describe() const override { return "a C++ generator"; }

  std::unique_ptr<Pass> start(const Element& /*arguments*/, uint64_t /*key*/) const override {
    return std::make_unique<LambdaPass>(factory_());
  }

 private:
  Dataset::GeneratorFactory factory_;
};

}  // namespace

TracedFunction function_calling(Dataset::LambdaMap lambda, const ElementSpec& inputs,
                                ElementSpec outputs) {
  return stages::trace_call("", inputs, std::make_shared<LambdaCallback>(std::move(lambda)),
                            std::move(outputs));
}

GeneratorPtr generator_calling(Dataset::GeneratorFactory factory) {
  return std::make_shared<LambdaGenerator>(std::move(factory));
}

}  // namespace feedline
