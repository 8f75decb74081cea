#include "api/inspect/record_survey.h"

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "io/tar_samples.h"
#include "kernels/codecs/embedded.h"

namespace feedline {
namespace {

// Tells how much of a compressed file the content so far took.
class MeteredFile final : public File {
 public:
  explicit MeteredFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  FileVersion version() const override { return file_->version(); }
  void read(uint64_t offset, std::span<char> buffer) const override {
    file_->read(offset, buffer);
    reached_ = offset + buffer.size();
  }
  uint64_t reached() const { return reached_; }

 private:
  std::unique_ptr<File> file_;
  mutable std::atomic<uint64_t> reached_{0};
};

void tally_list(FeatureTally& tally, DType dtype, int64_t size) {
  if (std::ranges::count(tally.dtypes, dtype) == 0) tally.dtypes.push_back(dtype);
  tally.least = std::min(tally.least, size);
  tally.most = std::max(tally.most, size);
}

void tally_string(FeatureTally& tally, std::string_view value) {
  ++tally.strings;
  tally.images += embedded_image_format(value).empty() ? 0 : 1;
}

}  // namespace

SurveyedFile RecordSurvey::add(const std::string& path, uint64_t most_bytes,
                               const std::function<void()>& poll) {
  constexpr size_t kBlockBytes = size_t{64} << 10;
  constexpr uint64_t kBytesBetweenPolls = uint64_t{4} << 20;
  const auto stored = std::make_shared<MeteredFile>(open_file(path));
  RecordFile file(path, stored, format_.reading(), kBlockBytes);
  SurveyedFile seen;
  for (uint64_t next_poll = 0; !seen.is_whole && file.position().offset <= most_bytes;) {
    if (file.position().offset >= next_poll) {
      poll();
      next_poll = file.position().offset + kBytesBetweenPolls;
    }
    try {
      const std::optional<Piece> piece = file.next();
      seen.is_whole = !piece;
      if (!piece || !piece->is_record) continue;
      add_record(piece->record);
    } catch (const Error& error) {
      if (is_io_failure(std::current_exception())) throw;
      if (seen.first_fault.empty()) seen.first_fault = error.what();
    }
    ++seen.records;
  }
  if (!seen.is_whole) {
    const uint64_t passed = file.is_seekable() ? file.position().offset : stored->reached();
    seen.is_whole = file.is_seekable() && passed == stored->version().size;
    seen.fraction = static_cast<double>(passed) / static_cast<double>(stored->version().size);
  }
  return seen;
}

void RecordSurvey::add_record(std::string_view record) {
  if (format_.name() == "tfrecord") {
    add_example(record);
  } else if (format_.name() == "webdataset") {
    for (const TarSample::Part& part : split_tar_sample(record).parts) {
      if (FeatureTally* tally = tally_for(features, part.extension)) {
        tally_list(*tally, DType::kString, 1);
        tally_string(*tally, part.content);
      }
    }
  }
  ++records;
}

void RecordSurvey::add_example(std::string_view record) {
  if (!embedded_image_format(record).empty()) {
    ++images;
    ++others;
    return;
  }
  try {
    contents_.read(record);
  } catch (const Error&) {
    ++others;
    return;
  }
  examples += contents_.entries().empty() ? 0 : 1;
  for (const auto& entry : contents_.entries()) {
    const bool is_list = entry.section == example::Section::kFeatureLists;
    FeatureTally* tally = tally_for(is_list ? feature_lists : features, entry.key);
    if (!tally) continue;
    tally->least_steps = std::min(tally->least_steps, static_cast<int64_t>(entry.count));
    tally->most_steps = std::max(tally->most_steps, static_cast<int64_t>(entry.count));
    for (const auto& values : contents_.values_of(entry)) {
      if (!values.has_list) {
        tally->least = 0;
        continue;
      }
      tally_list(*tally, values.dtype, static_cast<int64_t>(values.size));
      values.for_each_string([&](std::string_view value) { tally_string(*tally, value); });
    }
  }
}

FeatureTally* RecordSurvey::tally_for(Tallies& tallies, std::string_view name) {
  auto entry = tallies.find(name);
  if (entry == tallies.end()) {
    if (tallies.size() == kMostFeatures) {
      has_more_features = true;
      return nullptr;
    }
    entry = tallies.emplace(name, FeatureTally()).first;
  }
  FeatureTally& tally = entry->second;
  if (std::exchange(tally.last_record, records) != records) ++tally.records;
  return &tally;
}

}  // namespace feedline
