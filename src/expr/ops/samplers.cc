// More ops that draw. Each takes an optional attribute "seed", and has a stateless twin.

#include "kernels/samplers.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/ops/streams.h"
#include "kernels/copy.h"
#include "kernels/take_rows.h"

namespace feedline {
namespace {

// With `appended`, `dims` counts draws for each pair of parameters. Else it is the whole shape.
Shape sampled_shape(const IntList& dims, const Shape& first, const Shape& second, bool appended) {
  const Shape parameters = broadcast_shapes(first, second);
  Shape shape = dims.to_shape();
  if (!shape.has_rank() || !parameters.has_rank()) return appended ? Shape::unknown() : shape;
  if (appended) {
    for (const int64_t dim : parameters) shape.push_back(dim);
  } else if (!broadcast_shapes(shape, parameters).is_compatible_with(shape)) {
    invalid("parameters of shape {} do not broadcast to shape {}", parameters, shape);
  }
  return shape;
}

using FillByParameters = void (*)(const RandomStream&, const double*, const double*,
                                  std::span<double>);

// An op whose inputs are a shape and two parameters. It draws in double, and gives "dtype".
// `lowest(dtype)` is the least that it gives, and throws for a dtype that it cannot give.
Op sampling_by_parameters(std::string_view name, FillByParameters fill, double (*lowest)(DType)) {
  const auto infer = [=](const OpUse& use) {
    const auto dtype = use.attrs.get<DType>("dtype");
    lowest(dtype);
    for (const DType given : {use.dtype(1), use.dtype(2)}) {
      if (!is_numeric(given)) fail(Code::kWrongType, "a parameter cannot be {}", given);
    }
    return one_output(dtype, sampled_shape(IntList(use.input(0), "shape"), use.shape(1),
                                           use.shape(2), use.attrs.flag("appended")));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    const auto dtype = use.attrs.get<DType>("dtype");
    return [=, streams = Streams(use.attrs), appended = use.attrs.flag("appended"),
            least = lowest(dtype)](const Call& call) {
      const Shape shape = sampled_shape(IntList(call.input(0), "shape"), call.input(1).shape(),
                                        call.input(2).shape(), appended);
      const auto parameter = [&](size_t input) {
        Tensor spread(DType::kFloat64, shape);
        broadcast_into(cast_tensor(call.input(input), DType::kFloat64), spread);
        return spread;
      };
      Tensor draws(DType::kFloat64, shape);
      const std::span<double> values = draws.mutable_values<double>();
      fill(streams(call), parameter(1).template data<double>(),
           parameter(2).template data<double>(), values);
      for (double& value : values) value = std::max(value, least);
      call.output().assign(cast_tensor(draws, dtype));
    };
  };
  return {name, 3, 3, Op::kRandom, infer, prepare};
}

// Never 0, so that a ratio of two draws, which is how a beta draw is made, is never NaN.
double lowest_gamma(DType dtype) {
  if (!is_floating(dtype)) fail(Code::kWrongType, "it cannot give {}", dtype);
  if (dtype == DType::kFloat64) return std::numeric_limits<double>::min();
  return dtype == DType::kFloat16 ? 0x1p-14 : std::numeric_limits<float>::min();
}

double lowest_binomial(DType dtype) {
  if (!is_floating(dtype) && dtype != DType::kInt32 && dtype != DType::kInt64) {
    fail(Code::kWrongType, "it cannot give {}", dtype);
  }
  return 0;
}

Shape categorical_shape(const Shape& logits, const IntList& samples) {
  if (!logits.is_compatible_with(Shape::unknown(2))) {
    invalid("logits must have shape (batch, classes), got {}", logits);
  }
  samples.require_size(1);
  return {logits.has_rank() ? logits[0] : Shape::kUnknown,
          samples.size() == 1 ? samples.to_shape()[0] : Shape::kUnknown};
}

std::vector<ValueInfo> infer_categorical(const OpUse& use) {
  if (!is_numeric(use.dtype(0))) fail(Code::kWrongType, "logits cannot be {}", use.dtype(0));
  return one_output(DType::kInt64,
                    categorical_shape(use.shape(0), IntList(use.input(1), "num_samples")));
}

Kernel prepare_categorical(const OpUse& use) {
  return [streams = Streams(use.attrs)](const Call& call) {
    const Tensor logits = cast_tensor(call.input(0), DType::kFloat64);
    const Shape shape = categorical_shape(logits.shape(), IntList(call.input(1), "num_samples"));
    fill_categorical(streams(call), logits, call.output().allocate(DType::kInt64, shape));
  };
}

std::vector<ValueInfo> infer_shuffle(const OpUse& use) {
  return one_output(use.dtype(0), use.shape(0));
}

Kernel prepare_shuffle(const OpUse& use) {
  return [streams = Streams(use.attrs)](const Call& call) {
    const Tensor& in = call.input(0);
    const int64_t rows = in.shape().rank() == 0 || in.size() == 0 ? 1 : in.shape()[0];
    take_rows(in, draw_permutation(streams(call), rows),
              call.output().allocate(in.dtype(), in.shape()));
  };
}

// Integers over the whole range of "dtype".
std::vector<ValueInfo> infer_random_bits(const OpUse& use) {
  const auto dtype = use.attrs.get<DType>("dtype");
  require_integers(dtype, "draws with no bounds");
  return one_output(dtype, IntList(use.input(0), "shape").to_shape());
}

Kernel prepare_random_bits(const OpUse& use) {
  return [streams = Streams(use.attrs), dtype = use.attrs.get<DType>("dtype")](const Call& call) {
    Tensor& out = call.output().allocate(dtype, IntList(call.input(0), "shape").to_shape());
    const RandomStream stream = streams(call);
    std::array<uint64_t, 32> words{};
    for (size_t done = 0; done < out.byte_size(); done += sizeof(words)) {
      const size_t bytes = std::min(sizeof(words), out.byte_size() - done);
      stream.fill({words.data(), (bytes + 7) / 8}, done / 8);
      std::memcpy(out.mutable_data() + done, words.data(), bytes);
    }
  };
}

std::vector<Op> sampler_ops() {
  const Op gamma = sampling_by_parameters("random_gamma", fill_gamma, lowest_gamma);
  const Op binomial = sampling_by_parameters("random_binomial", fill_binomial, lowest_binomial);
  const Op classes{"random_categorical", 2, 2, Op::kRandom, infer_categorical, prepare_categorical};
  const Op shuffle{"random_shuffle", 1, 1, Op::kRandom, infer_shuffle, prepare_shuffle};
  const Op bits{"random_bits", 1, 1, Op::kRandom, infer_random_bits, prepare_random_bits};
  return {gamma,    stateless("stateless_random_gamma", gamma),
          binomial, stateless("stateless_random_binomial", binomial),
          classes,  stateless("stateless_random_categorical", classes),
          shuffle,  stateless("stateless_random_shuffle", shuffle),
          bits,     stateless("stateless_random_bits", bits)};
}

const bool kSamplerOpsRegistered = register_ops(sampler_ops());

}  // namespace
}  // namespace feedline
