#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/example_contents.h"
#include "stages/record_formats.h"

namespace feedline {

// What the records that were seen hold under one name.
struct FeatureTally {
  int64_t records = 0;  // Those that have it.
  std::vector<DType> dtypes;
  // The fewest and most values in a list, and steps in a feature list.
  int64_t least = INT64_MAX;
  int64_t most = 0;
  int64_t least_steps = INT64_MAX;
  int64_t most_steps = 0;
  int64_t strings = 0;
  int64_t images = 0;  // The strings that start as one.
  int64_t last_record = -1;
};

// How far a survey got in one file.
struct SurveyedFile {
  int64_t records = 0;  // With those that are damaged.
  bool is_whole = false;
  double fraction = 1;  // Of the stored bytes. It is rough if they are compressed.
  std::string first_fault{};
};

// Counts the records of files, and learns the features of Examples and the parts of tar samples.
// One thread at a time.
class RecordSurvey {
 public:
  // An object whose keys are data would otherwise give a feature for each.
  static constexpr size_t kMostFeatures = 4096;

  using Tallies = std::map<std::string, FeatureTally, std::less<>>;

  explicit RecordSurvey(stages::NamedFormat format) : format_(std::move(format)) {}

  // Stops at the first record that starts after `most_bytes` of content. Damage is passed over
  // where the format allows. `poll` may throw.
  SurveyedFile add(const std::string& path, uint64_t most_bytes, const std::function<void()>& poll);

  // Of the records that are not damaged: all, those that are Examples with some feature, those
  // that are not Examples, and those that are images.
  int64_t records = 0;
  int64_t examples = 0;
  int64_t others = 0;
  int64_t images = 0;
  Tallies features;
  Tallies feature_lists;
  bool has_more_features = false;

 private:
  void add_record(std::string_view record);
  void add_example(std::string_view record);
  FeatureTally* tally_for(Tallies& tallies, std::string_view name);

  stages::NamedFormat format_;
  example::Contents contents_;
};

}  // namespace feedline
