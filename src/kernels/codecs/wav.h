#pragma once

#include <cstdint>
#include <string_view>

#include "feedline/tensor.h"

namespace feedline {

// The samples of a WAV file, which they point into.
struct WavSamples {
  std::string_view bytes;  // Whole frames.
  int64_t frames = 0;
  int channels = 0;
  int width = 0;  // The bytes of one sample.
  bool is_float = false;
  int32_t rate = 0;
};

// Reads the headers, and allocates nothing. Throws for a file that is damaged or cut short, or that
// holds anything but integers of 8 to 32 bits or floats.
WavSamples parse_wav(std::string_view file);

// Fills a float32 matrix of [frames, channels]; integers are scaled to [-1, 1]. Frames that the
// file lacks are zeros, and channels that it lacks repeat its last.
void decode_wav_into(const WavSamples& wav, Tensor& out);

}  // namespace feedline
