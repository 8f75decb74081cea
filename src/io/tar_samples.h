#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/record_format.h"

// WebDataset's convention: a file's key is its path up to the first dot of its name, and neighbours
// with one key are a sample. Hidden files and those with no dot belong to none.
namespace feedline {

// A record is a sample: its part of the archive, headers and all.
RecordFormatPtr tar_samples_format();

struct TarSample {
  struct Part {
    std::string extension;  // In lower case.
    std::string_view content;
    bool is_indirect;
  };

  std::string key;
  std::vector<Part> parts;
};

// The contents lie within `record`.
TarSample split_tar_sample(std::string_view record);

// Those of the first samples, sorted.
std::vector<std::string> survey_tar_extensions(std::span<const std::string> paths,
                                               const std::function<void()>& between_files);

}  // namespace feedline
