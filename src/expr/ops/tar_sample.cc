// Turns a record of the format "webdataset" into its key, and the content for each extension.
//
// Inputs: the record, the extensions, and for each what a missing file becomes, which may be empty.

#include <algorithm>

#include "base/utf8.h"
#include "expr/ops/arguments.h"
#include "io/tar_samples.h"

namespace feedline {
namespace {

constexpr size_t kFirstTarFallback = 2;

Bytes content_of_part(const Bytes& record, const TarSample& sample, std::string_view extension,
                      const Tensor& fallback) {
  const auto part = std::ranges::find(sample.parts, extension, &TarSample::Part::extension);
  if (part == sample.parts.end()) {
    if (fallback.size() > 0) return *fallback.data<Bytes>();
    invalid(
        "sample {} has no {}; give defaults={{{}: ...}}, or if its files are apart in the "
        "archive, pack them with tar --sort=name",
        excerpt(sample.key), excerpt(extension), excerpt(extension));
  }
  if (std::ranges::count(sample.parts, extension, &TarSample::Part::extension) > 1) {
    invalid("sample {} has {} twice", excerpt(sample.key), excerpt(extension));
  }
  if (part->is_indirect) {
    invalid(
        "the {} of sample {} is a link or a sparse file; pack it with tar --dereference "
        "--hard-dereference, and without --sparse",
        excerpt(extension), excerpt(sample.key));
  }
  return record.part(part->content);
}

void run_tar_sample(const Call& call) {
  const Bytes& record = *call.input(0).data<Bytes>();
  const TarSample sample = split_tar_sample(record.view());
  call.output(0).assign_scalar(Bytes(sample.key));
  for (size_t i = 0; const Bytes& extension : call.input(1).values<Bytes>()) {
    const Tensor& fallback = call.input(kFirstTarFallback + i);
    call.output(++i).assign_scalar(content_of_part(record, sample, extension.view(), fallback));
  }
}

std::vector<ValueInfo> infer_tar_sample(const OpUse& use) {
  const auto count = static_cast<int64_t>(use.inputs.size() - kFirstTarFallback);
  if (common_dtype(use, 0, use.inputs.size()) != DType::kString || use.shape(0) != Shape() ||
      use.shape(1) != Shape{count}) {
    invalid("it takes one string, and a fallback for each extension");
  }
  return std::vector<ValueInfo>(count + 1, {.spec = {DType::kString, Shape()}});
}

const bool kTarSampleRegistered = register_ops({
    {.name = "tar_sample",
     .min_inputs = kFirstTarFallback,
     .max_inputs = Op::kAnyNumber,
     .infer = infer_tar_sample,
     .prepare = always(run_tar_sample)},
});

}  // namespace
}  // namespace feedline
