// The op that decodes a WAV file, to float32 [samples, channels] and an int32 sample rate.

#include "base/limits.h"
#include "expr/ops/string_arguments.h"
#include "kernels/codecs/wav.h"

namespace feedline {
namespace {

// An unknown dimension is left to the file.
Shape desired_audio_shape(const Attrs& attrs) {
  Shape shape;
  for (const std::string_view name : {"desired_samples", "desired_channels"}) {
    const int64_t size = attrs.find_as<int64_t>(name).value_or(Shape::kUnknown);
    if (size < Shape::kUnknown) invalid("{} must be -1 or more, got {}", name, size);
    shape.push_back(size);
  }
  return shape;
}

std::vector<ValueInfo> infer_decode_wav(const OpUse& use) {
  require_one_string(use.input(0).spec, "contents");
  return {{.spec = {DType::kFloat32, desired_audio_shape(use.attrs)}},
          {.spec = {DType::kInt32, Shape()}}};
}

Kernel prepare_decode_wav(const OpUse& use) {
  return [desired = desired_audio_shape(use.attrs)](const Call& call) {
    const WavSamples wav = parse_wav(one_string(call.input(0), "contents"));
    const Shape shape = {desired[0] == Shape::kUnknown ? wav.frames : desired[0],
                         desired[1] == Shape::kUnknown ? wav.channels : desired[1]};
    // With desired_samples, a few bytes that claim many channels would otherwise take gigabytes.
    const int64_t bytes = Shape{shape[0], shape[1], sizeof(float)}.num_elements();
    require_within(Limit::kRecordBytes, bytes, "the decoded audio");
    decode_wav_into(wav, call.output(0).allocate(DType::kFloat32, shape));
    call.output(1).assign_scalar(wav.rate);
  };
}

const bool kAudioOpsRegistered = register_ops({
    {.name = "decode_wav", .infer = infer_decode_wav, .prepare = prepare_decode_wav},
});

}  // namespace
}  // namespace feedline
