#include "kernels/codecs/wav.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/fail.h"
#include "kernels/codecs/fields.h"

namespace feedline {
namespace {

constexpr uint32_t kWavIntegers = 1;
constexpr uint32_t kWavFloats = 3;
constexpr uint32_t kWavExtensible = 0xfffe;

void check_wav_signature(std::string_view file) {
  if (file.starts_with("RF64") || file.starts_with("RIFX")) {
    fail(Code::kUnimplemented, "the {} form of WAV is not supported", file.substr(0, 4));
  }
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE") {
    invalid("expected a WAV file, but the {} bytes start with {:?}", file.size(),
            file.substr(0, 12));
  }
}

uint32_t wav_encoding_of(std::string_view format) {
  const uint32_t tag = little_endian_at(format, 0, 2);
  if (tag != kWavExtensible) return tag;
  if (format.size() < 40) invalid("the WAV's extensible format has only {} bytes", format.size());
  // It names the encoding by a GUID, which for the classic ones starts with their tag.
  constexpr std::string_view kClassic("\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71", 14);
  return format.substr(26, 14) == kClassic ? little_endian_at(format, 24, 2) : tag;
}

// The bytes per second are left unread: writers get them wrong, and nothing needs them.
WavSamples parse_wav_format(std::string_view format) {
  if (format.size() < 16) invalid("the WAV's format has only {} bytes", format.size());
  const uint32_t encoding = wav_encoding_of(format);
  if (encoding != kWavIntegers && encoding != kWavFloats) {
    fail(Code::kUnimplemented, "the WAV's encoding is {:#x}; only PCM and floats are supported",
         encoding);
  }
  const uint32_t rate = little_endian_at(format, 4, 4);
  const uint32_t frame_bytes = little_endian_at(format, 12, 2);
  const uint32_t bits = little_endian_at(format, 14, 2);
  const WavSamples wav{.channels = static_cast<int>(little_endian_at(format, 2, 2)),
                       .width = static_cast<int>((bits + 7) / 8),
                       .is_float = encoding == kWavFloats,
                       .rate = static_cast<int32_t>(rate)};
  if (wav.is_float ? bits != 32 && bits != 64 : bits == 0 || bits > 32) {
    invalid("the WAV cannot have samples of {} bits", bits);
  }
  if (wav.channels == 0 || frame_bytes != static_cast<uint32_t>(wav.channels * wav.width)) {
    invalid("the WAV claims frames of {} bytes, for {} channels of {} bits", frame_bytes,
            wav.channels, bits);
  }
  if (wav.rate <= 0) invalid("the WAV cannot have {} samples a second", rate);
  return wav;
}

// A writer to a pipe cannot go back to the header, and leaves a size close to 2^31 or 2^32 there.
bool is_open_ended_size(uint32_t size) {
  return (size & 0x7fffffffU) >= 0x7fff0000U || size == 0x80000000U;
}

WavSamples with_wav_data(WavSamples wav, std::string_view rest, uint32_t size) {
  if (size > rest.size() && !is_open_ended_size(size)) {
    invalid("the WAV is cut short: it has {} of its {} bytes of samples", rest.size(), size);
  }
  const size_t frame_bytes = static_cast<size_t>(wav.channels) * wav.width;
  wav.frames = static_cast<int64_t>(std::min<size_t>(size, rest.size()) / frame_bytes);
  wav.bytes = rest.substr(0, wav.frames * frame_bytes);
  return wav;
}

// An integer sample goes to the top of 32 bits. Those of one byte are unsigned.
template <int kWidth>
float wav_integer_at(const char* bytes) {
  if constexpr (kWidth == 2) {
    int16_t sample = 0;
    std::memcpy(&sample, bytes, kWidth);
    return static_cast<float>(sample) * 0x1p-15F;
  } else {
    const uint32_t top = little_endian_at({bytes, kWidth}, 0, kWidth) << (32 - (8 * kWidth));
    return static_cast<float>(static_cast<int32_t>(kWidth == 1 ? top ^ 0x80000000U : top)) *
           0x1p-31F;
  }
}

template <class Float>
float wav_float_at(const char* bytes) {
  Float sample = 0;
  std::memcpy(&sample, bytes, sizeof(sample));
  return static_cast<float>(sample);
}

template <int kWidth, float (*kSampleAt)(const char*)>
void convert_wav(const WavSamples& wav, int64_t frames, int64_t channels, float* __restrict out) {
  const char* from = wav.bytes.data();
  if (channels == wav.channels) {
    for (int64_t i = 0; i < frames * channels; ++i) out[i] = kSampleAt(from + (i * kWidth));
    return;
  }
  for (int64_t frame = 0; frame < frames; ++frame, from += wav.channels * kWidth) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      *out++ = kSampleAt(from + (std::min<int64_t>(channel, wav.channels - 1) * kWidth));
    }
  }
}

auto wav_converter(const WavSamples& wav) {
  if (wav.is_float) {
    return wav.width == 4 ? convert_wav<4, wav_float_at<float>>
                          : convert_wav<8, wav_float_at<double>>;
  }
  constexpr std::array kByWidth = {
      &convert_wav<1, wav_integer_at<1>>, &convert_wav<2, wav_integer_at<2>>,
      &convert_wav<3, wav_integer_at<3>>, &convert_wav<4, wav_integer_at<4>>};
  return kByWidth[wav.width - 1];
}

}  // namespace

// The size in the RIFF header is often wrong, so the chunks are followed to the end of the bytes.
WavSamples parse_wav(std::string_view file) {
  check_wav_signature(file);
  std::optional<WavSamples> wav;
  for (size_t at = 12; at + 8 <= file.size();) {
    const std::string_view name = file.substr(at, 4);
    const uint32_t size = little_endian_at(file, at + 4, 4);
    const std::string_view rest = file.substr(at + 8);
    if (name == "data") {
      if (!wav) invalid("the WAV has no format before its samples");
      return with_wav_data(*wav, rest, size);
    }
    if (size > rest.size()) invalid("the WAV is cut short, in its {:?} chunk", name);
    if (name == "fmt ") wav = parse_wav_format(rest.substr(0, size));
    at += 8 + size_t{size};
    // A chunk of odd size is followed by a zero, which some writers leave out.
    if (size % 2 != 0 && at < file.size() && file[at] == '\0') ++at;
  }
  invalid("the WAV is cut short: it has no data chunk");
}

void decode_wav_into(const WavSamples& wav, Tensor& out) {
  const int64_t frames = std::min(wav.frames, out.shape()[0]);
  const int64_t channels = out.shape()[1];
  const std::span<float> values = out.mutable_values<float>();
  wav_converter(wav)(wav, frames, channels, values.data());
  std::ranges::fill(values.subspan(frames * channels), 0.0F);
}

}  // namespace feedline
