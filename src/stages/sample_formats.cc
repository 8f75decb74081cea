// The formats "jsonl" and "webdataset". The ops json_fields and tar_sample parse their records.

#include "io/json/json_lines.h"
#include "io/tar_samples.h"
#include "stages/record_formats.h"

namespace feedline::stages {
namespace {

const bool kSampleFormatsRegistered =
    register_record_format("jsonl", [](const Attrs&) { return json_lines_format(); }) &&
    register_record_format("webdataset", [](const Attrs&) { return tar_samples_format(); });

}  // namespace
}  // namespace feedline::stages
