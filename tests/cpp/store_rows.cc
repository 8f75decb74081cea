// The conformance rows of the stages whose elements are in Feedline's own files.

#include <atomic>
#include <filesystem>

#include "base/fail.h"
#include "conformance.h"
#include "property.h"

namespace feedline::test {
namespace {

std::string store_path_for(const std::string& name) {
  static const std::string folder = write_file("stores/.made", "");
  return folder + name;
}

std::string unused_store_path() {
  static std::atomic<int> made = 0;
  return store_path_for(text("cold-{}", made++));
}

Dataset in_cold_file(const Dataset& in) { return in.cache(unused_store_path(), {.version = "1"}); }

// An earlier dataset has stored the first elements.
Dataset in_begun_snapshot(const Dataset& in) {
  const std::string path = unused_store_path();
  const StoreOptions options{.compress = true, .version = "1"};
  read(in.snapshot(path, options).take(2));
  return in.snapshot(path, options);
}

Dataset loaded_numbers() {
  static const std::string path = [] {
    const std::string folder = store_path_for("saved");
    Dataset::range(8).save(folder);
    return folder;
  }();
  return Dataset::load(path);
}

Dataset indexed_odd_numbers() {
  const auto is_odd = [](const Exprs& x) { return x[0] % 2 == 1; };
  return Dataset::range(8).filter(is_odd).cache(store_path_for("odd")).indexed();
}

std::vector<Row> store_rows() {
  constexpr const char* kNumbers = "0 1 2 3 4 5 6 7";
  constexpr const char* kNumbersWithError = "0 1 2 ! 4 5 6 7";
  // clang-format off
  return {
    {"file_cache", in_cold_file, kNumbers, kNumbersWithError, 8, Row::kIndexable},
    {"snapshot_shuffled", [](In in) { return in_begun_snapshot(in).shuffle(4); }, kNumbers, kNumbersWithError, 8, Row::kShuffled},
    {"indexed_cache", [](In) { return indexed_odd_numbers(); }, "1 3 5 7", nullptr, 4, Row::kIndexable},
    {"load", [](In) { return loaded_numbers(); }, kNumbers, nullptr, 8, Row::kIndexable},
  };
  // clang-format on
}

// A pipeline is built several times from its seed, so its later copies find the cache warm.
Pipeline file_cache_step(Builder& builder, const Dataset& in, const List& list) {
  const std::string path = store_path_for(text("step-{}", builder.below(INT64_MAX)));
  return {in.cache(path, {.compress = builder.below(2) == 0, .version = "1"}), list};
}

Pipeline snapshot_step(Builder& builder, const Dataset& in, const List& list) {
  const std::string path = store_path_for(text("snapshot-{}", builder.below(INT64_MAX)));
  return {in.snapshot(path, {.compress = builder.below(2) == 0, .version = "1"}), list};
}

Pipeline loaded_source(Builder& builder, const List& list) {
  const std::string path = store_path_for(text("saved-{}", builder.below(INT64_MAX)));
  if (!std::filesystem::exists(path)) Dataset::from_tensor_slices({ints(list)}).save(path);
  return {Dataset::load(path), list};
}

Pipeline indexed_cache_source(Builder& builder, const List& list) {
  const std::string path = store_path_for(text("indexed-{}", builder.below(INT64_MAX)));
  const Dataset stream = streamed(Dataset::from_tensor_slices({ints(list)}));
  return {stream.cache(path, {.version = "1"}).indexed(), list};
}

const bool kStoreRowsRegistered =
    register_rows(store_rows) && register_step("file_cache", file_cache_step) &&
    register_step("snapshot", snapshot_step) && register_source("load", loaded_source) &&
    register_source("indexed_cache", indexed_cache_source);

}  // namespace
}  // namespace feedline::test
