#include <stdexcept>

#include "kernels/codecs/wav.h"
#include "target.h"

namespace feedline::test {
namespace {

void decode_fuzzed_wav(std::string_view bytes) {
  const WavSamples wav = parse_wav(bytes);
  if (wav.frames * wav.channels > std::ssize(bytes)) throw std::logic_error("too many samples");
  for (const Shape& shape : {Shape{wav.frames, wav.channels}, Shape{5, 3}, Shape{1, 1}}) {
    Tensor out(DType::kFloat32, shape);
    decode_wav_into(wav, out);
  }
}

std::string wav_field(uint32_t value, size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

std::string wav_chunk(const std::string& name, const std::string& body) {
  return name + wav_field(body.size(), 4) + body + std::string(body.size() % 2, '\0');
}

std::string stereo_wav(uint32_t encoding, uint32_t width, bool extensible) {
  std::string format = wav_field(extensible ? 0xfffe : encoding, 2) + wav_field(2, 2) +
                       wav_field(8000, 4) + wav_field(16000 * width, 4) + wav_field(2 * width, 2) +
                       wav_field(8 * width, 2);
  if (extensible) {
    format += wav_field(22, 2) + wav_field(8 * width, 2) + wav_field(3, 4) + wav_field(encoding, 2);
    format.append("\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71", 14);
  }
  return wav_chunk("RIFF", std::string("WAVE") + wav_chunk("fmt ", format) +
                               wav_chunk("LIST", "INFO!") +
                               wav_chunk("data", std::string(48, 's')));
}

std::vector<std::string> wav_seeds() {
  return {stereo_wav(1, 1, false), stereo_wav(1, 2, false), stereo_wav(1, 3, true),
          stereo_wav(1, 4, true),  stereo_wav(3, 4, false), stereo_wav(3, 8, true)};
}

const bool kAudioTargetsRegistered = register_fuzz_target({"wav", decode_fuzzed_wav, wav_seeds});

}  // namespace
}  // namespace feedline::test
