// The ops of `feedline verify`. Each decodes the images in its first input, throws for a bad one,
// and gives their number. Its second input is a vector of names, whose values must be images. Any
// other value is decoded only if it starts as one.
//
// check_example: a record, and keys. It also checks that the record is an Example.
// check_tar_sample: a record of the format "webdataset", and extensions.
// check_images: strings of any shape, which the attribute `name` names. The attributes `height` and
// `width` are those that every image must have.

#include <algorithm>
#include <memory>

#include "base/utf8.h"
#include "expr/ops/arguments.h"
#include "io/example_contents.h"
#include "io/tar_samples.h"
#include "kernels/codecs/decoder.h"
#include "kernels/codecs/embedded.h"

namespace feedline {
namespace {

class ImageChecks {
 public:
  explicit ImageChecks(const Attrs& attrs)
      : height_(attrs.find_as<int64_t>("height")), width_(attrs.find_as<int64_t>("width")) {}

  void begin(const Call& call) {
    required_ = call.input(1).values<Bytes>();
    count_ = 0;
  }

  void check(std::string_view name, std::string_view value) {
    const bool is_required = std::ranges::find(required_, name, &Bytes::view) != required_.end();
    if (!is_required && embedded_image_format(value).empty()) return;
    try {
      decode(value);
    } catch (Error& error) {
      if (!name.empty()) error.prefix(excerpt(name));
      throw;
    }
    ++count_;
  }

  void end(const Call& call) {
    *call.output().allocate(DType::kInt64, Shape()).mutable_data<int64_t>() = count_;
    pixels_.trim();
  }

 private:
  void decode(std::string_view file) {
    const Shape shape = decoder_.open(file);
    if (height_.value_or(shape[1]) != shape[1] || width_.value_or(shape[2]) != shape[2]) {
      invalid("the image has {} by {} pixels, but is to have {} by {}", shape[2], shape[1],
              width_.value_or(shape[2]), height_.value_or(shape[1]));
    }
    decoder_.read(pixels_);
  }

  std::optional<int64_t> height_;
  std::optional<int64_t> width_;
  ImageDecoder decoder_{{.frames = Frames::kAll}};
  Slot pixels_;
  std::span<const Bytes> required_;
  int64_t count_ = 0;
};

// `visit(value, checks)` hands on the strings in one value of the first input.
template <class Visit>
Kernel checking_kernel(const OpUse& use, Visit visit) {
  return [visit = std::move(visit),
          checks = std::make_shared<ImageChecks>(use.attrs)](const Call& call) mutable {
    checks->begin(call);
    for (const Bytes& value : call.input(0).values<Bytes>()) visit(value.view(), *checks);
    checks->end(call);
  };
}

Kernel prepare_check_example(const OpUse& use) {
  return checking_kernel(
      use, [contents = example::Contents()](std::string_view record, ImageChecks& checks) mutable {
        in_context("it is not an Example", [&] { contents.read(record); });
        for (const auto& entry : contents.entries()) {
          for (const auto& values : contents.values_of(entry)) {
            values.for_each_string([&](std::string_view value) { checks.check(entry.key, value); });
          }
        }
      });
}

Kernel prepare_check_tar_sample(const OpUse& use) {
  return checking_kernel(use, [](std::string_view record, ImageChecks& checks) {
    const TarSample sample = split_tar_sample(record);
    in_context(excerpt(sample.key), [&] {
      for (const TarSample::Part& part : sample.parts) {
        if (part.is_indirect) invalid("its {} is a link or a sparse file", excerpt(part.extension));
        if (std::ranges::count(sample.parts, part.extension, &TarSample::Part::extension) > 1) {
          invalid("it has {} twice", excerpt(part.extension));
        }
        checks.check(part.extension, part.content);
      }
    });
  });
}

Kernel prepare_check_images(const OpUse& use) {
  return checking_kernel(
      use, [name = use.attrs.get<std::string>("name")](
               std::string_view value, ImageChecks& checks) { checks.check(name, value); });
}

std::vector<ValueInfo> infer_check(const OpUse& use) {
  if (common_dtype(use) != DType::kString) fail(Code::kWrongType, "it takes strings");
  return one_output(DType::kInt64, Shape());
}

const bool kChecksRegistered = register_ops({
    {"check_example", 2, 2, 0, infer_check, prepare_check_example},
    {"check_tar_sample", 2, 2, 0, infer_check, prepare_check_tar_sample},
    {"check_images", 2, 2, 0, infer_check, prepare_check_images},
});

}  // namespace
}  // namespace feedline
