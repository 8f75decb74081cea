#include "io/field.h"

#include <limits>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

Tensor natural_fallback(DType dtype) {
  constexpr uint16_t kHalfNan = 0x7e00;
  switch (dtype) {
    case DType::kString:
      return Tensor::scalar(Bytes());
    case DType::kFloat16:
      return Tensor::scalar(Float16{kHalfNan});
    case DType::kFloat32:
      return Tensor::scalar(std::numeric_limits<float>::quiet_NaN());
    case DType::kFloat64:
      return Tensor::scalar(std::numeric_limits<double>::quiet_NaN());
    default:
      return Tensor(dtype, {0});
  }
}

}  // namespace

std::string Field::name() const { return join(path, "."); }

const std::byte* Field::missing_value() const {
  if (fallback.size() == 0) {
    invalid("{} is null or missing here; give defaults={{{}: ...}}", excerpt(name()),
            excerpt(name()));
  }
  return fallback.data();
}

void Field::refuse_uneven(int64_t one_length, int64_t another) const {
  invalid("{} holds lists of {} and of {} items, which make no tensor; columns= can leave it out",
          excerpt(name()), one_length, another);
}

Field make_field(std::vector<std::string> path, const TensorSpec& spec, const Tensor& given,
                 bool is_inferred) {
  Field field{std::move(path), spec, given, is_inferred};
  if (field.path.empty()) invalid("a field must have a name");
  if (spec.shape.rank() < 0) invalid("the rank of {} must be known", excerpt(field.name()));
  if (!given) {
    field.fallback = is_inferred ? natural_fallback(spec.dtype) : Tensor(spec.dtype, {0});
  } else if (given.spec() != TensorSpec{spec.dtype, Shape()}) {
    invalid("the default of {} must be one {}, got {}", excerpt(field.name()), spec.dtype,
            given.spec());
  }
  return field;
}

}  // namespace feedline
