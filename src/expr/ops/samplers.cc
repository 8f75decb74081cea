// More ops that draw. Each takes an optional attribute "seed", and has a stateless twin.

#include "kernels/samplers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/ops/streams.h"
#include "kernels/copy.h"
#include "kernels/take_rows.h"

namespace feedline {
namespace {

// With `appended`, `dims` counts draws for each set of parameters. Else it is the whole shape.
Shape sampled_shape(const IntList& dims, const Shape& parameters, bool appended) {
  Shape shape = dims.to_shape();
  if (!shape.has_rank() || !parameters.has_rank()) return appended ? Shape::unknown() : shape;
  if (appended) {
    for (const int64_t dim : parameters) shape.push_back(dim);
  } else if (!broadcast_shapes(shape, parameters).is_compatible_with(shape)) {
    invalid("parameters of shape {} do not broadcast to shape {}", parameters, shape);
  }
  return shape;
}

// An op whose inputs are a shape and the parameters of `fill`. It draws in double, and gives
// "dtype". `lowest(dtype)` is the least that it gives, and throws for a dtype that it cannot give.
template <size_t kParameters, class Fill>
Op sampling_by_parameters(std::string_view name, Fill fill, double (*lowest)(DType)) {
  const auto infer = [=](const OpUse& use) {
    const auto dtype = use.attrs.get<DType>("dtype");
    lowest(dtype);
    Shape common;
    for (size_t i = 1; i <= kParameters; ++i) {
      const DType given = use.dtype(i);
      if (!is_numeric(given)) fail(Code::kWrongType, "a parameter cannot be {}", given);
      common = broadcast_shapes(common, use.shape(i));
    }
    return one_output(
        dtype, sampled_shape(IntList(use.input(0), "shape"), common, use.attrs.flag("appended")));
  };
  const auto prepare = [=](const OpUse& use) -> Kernel {
    const auto dtype = use.attrs.get<DType>("dtype");
    return [=, streams = Streams(use.attrs), appended = use.attrs.flag("appended"),
            least = lowest(dtype)](const Call& call) {
      Shape common;
      for (size_t i = 1; i <= kParameters; ++i) {
        common = broadcast_shapes(common, call.input(i).shape());
      }
      const Shape shape = sampled_shape(IntList(call.input(0), "shape"), common, appended);
      std::array<Tensor, kParameters> spread;
      std::array<const double*, kParameters> parameters{};
      for (size_t i = 0; i < kParameters; ++i) {
        spread[i] = Tensor(DType::kFloat64, shape);
        broadcast_into(cast_tensor(call.input(i + 1), DType::kFloat64), spread[i]);
        parameters[i] = spread[i].template data<double>();
      }
      Tensor draws(DType::kFloat64, shape);
      const std::span<double> values = draws.mutable_values<double>();
      std::apply([&](auto... each) { fill(streams(call), each..., values); }, parameters);
      for (double& value : values) {
        if (dtype == DType::kInt32 && value > INT32_MAX) invalid("{} does not fit in int32", value);
        value = std::max(value, least);
      }
      call.output().assign(cast_tensor(draws, dtype));
    };
  };
  return {name, kParameters + 1, kParameters + 1, Op::kRandom, infer, prepare};
}

void require_float_result(DType dtype) {
  if (!is_floating(dtype)) fail(Code::kWrongType, "it cannot give {}", dtype);
}

double lowest_float(DType dtype) {
  require_float_result(dtype);
  return -HUGE_VAL;
}

// Never 0, so that a ratio of two draws, which is how a beta draw is made, is never NaN.
double lowest_gamma(DType dtype) {
  require_float_result(dtype);
  if (dtype == DType::kFloat64) return std::numeric_limits<double>::min();
  return dtype == DType::kFloat16 ? 0x1p-14 : std::numeric_limits<float>::min();
}

double lowest_count(DType dtype) {
  if (dtype != DType::kInt32 && dtype != DType::kInt64) require_float_result(dtype);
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
  const Op gamma = sampling_by_parameters<2>("random_gamma", fill_gamma, lowest_gamma);
  const Op binomial = sampling_by_parameters<2>("random_binomial", fill_binomial, lowest_count);
  const Op poisson = sampling_by_parameters<1>("random_poisson", fill_poisson, lowest_count);
  const Op bounded =
      sampling_by_parameters<4>("random_bounded_normal", fill_bounded_normal, lowest_float);
  const Op classes{"random_categorical", 2, 2, Op::kRandom, infer_categorical, prepare_categorical};
  const Op shuffle{"random_shuffle", 1, 1, Op::kRandom, infer_shuffle, prepare_shuffle};
  const Op bits{"random_bits", 1, 1, Op::kRandom, infer_random_bits, prepare_random_bits};
  return {gamma,    stateless("stateless_random_gamma", gamma),
          binomial, stateless("stateless_random_binomial", binomial),
          poisson,  stateless("stateless_random_poisson", poisson),
          bounded,  stateless("stateless_random_bounded_normal", bounded),
          classes,  stateless("stateless_random_categorical", classes),
          shuffle,  stateless("stateless_random_shuffle", shuffle),
          bits,     stateless("stateless_random_bits", bits)};
}

const bool kSamplerOpsRegistered = register_ops(sampler_ops());

}  // namespace
}  // namespace feedline
