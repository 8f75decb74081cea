#include "io/store/saved.h"

#include <algorithm>

#include "base/fail.h"
#include "base/random.h"
#include "base/system.h"
#include "base/urls.h"

namespace feedline::store {
namespace {

constexpr Format kManifestFormat{"FLDS", "saved dataset", kFormatVersion};
constexpr std::string_view kManifestName = "dataset.feedline";
constexpr std::string_view kSavedPrefix = "saved-";

std::string saved_folder(const std::string& path, uint64_t id) {
  return text("{}/{}{:016x}", path, kSavedPrefix, id);
}

bool is_saved_folder(std::string_view name) {
  return name.starts_with(kSavedPrefix) && is_hex_word(name.substr(kSavedPrefix.size()));
}

std::optional<Manifest> read_manifest(const std::string& path) {
  const std::string file = text("{}/{}", path, kManifestName);
  const std::optional<std::string> sealed = read_if_there(file);
  if (!sealed) return std::nullopt;
  return in_context(text("'{}'", file), [&] { return Manifest::decode(*sealed); });
}

// What failed saves and earlier ones have left. With a manifest that cannot be read, all stays.
void remove_unlisted_saves(const std::string& path) {
  sweep_drafts(path);
  for (const std::string& name : names_in(path)) {
    if (!is_saved_folder(name)) continue;
    const std::string folder = text("{}/{}", path, name);
    remove_if_unused(folder, [&] {
      try {
        const std::optional<Manifest> manifest = read_manifest(path);
        return !manifest || saved_folder(path, manifest->id) != folder;
      } catch (const Error&) {
        return false;
      }
    });
  }
}

[[noreturn]] void refuse_unsaved(const std::string& path) {
  const std::vector<std::string> names = names_in(path);
  if (std::ranges::any_of(names, is_saved_folder)) {
    fail(Code::kFailedPrecondition,
         "the save to '{}' is unfinished: it is under way, or was killed", path);
  }
  for (const char* mark : {"dataset_spec.pb", "snapshot.metadata"}) {
    if (std::ranges::count(names, mark) == 0) continue;
    fail(Code::kUnimplemented,
         "TensorFlow saved '{}', in a format that Feedline does not read. Save the pipeline again "
         "with Feedline, or pass TensorFlow's elements through from_generator and save those",
         path);
  }
  fail(Code::kNotFound, "there is no saved dataset at '{}'", path);
}

// A store has no locks, so nothing keeps a later save from removing the chunks.
Manifest remote_manifest(const std::string& url) {
  const std::string file = text("{}/{}", url, kManifestName);
  try {
    const std::string sealed = read_file(file);
    return in_context(text("'{}'", file), [&] { return Manifest::decode(sealed); });
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound) throw;
    fail(Code::kNotFound, "there is no saved dataset at '{}'", url);
  }
}

void lease_manifest(SavedDataset& saved) {
  const std::string& path = saved.path;
  // Opening it makes it a source of any cache that is being filled.
  if (const std::string file = text("{}/{}", path, kManifestName); exists(file)) open_file(file);
  // A newer save may replace the manifest, and remove these chunks, before they are leased.
  for (std::optional<uint64_t> tried; !saved.lease;) {
    std::optional<Manifest> listed = read_manifest(path);
    if (!listed) refuse_unsaved(path);
    saved.manifest = *std::move(listed);
    saved.lease = Lease::take(saved_folder(path, saved.manifest.id));
    if (std::exchange(tried, saved.manifest.id) == saved.manifest.id) break;
  }
}

}  // namespace

int64_t Manifest::length() const {
  int64_t sum = 0;
  for (const ShardRun& run : shards) sum += run.count;
  return sum;
}

std::string Manifest::encode() const {
  Writer out;
  out.word(id);
  out.word(digest);
  out.count(chunks);
  out.spec(spec);
  out.string(structure);
  out.count(shards.size());
  for (const ShardRun& run : shards) {
    out.integer(run.shard);
    out.count(run.count);
  }
  return seal(kManifestFormat, out.take());
}

Manifest Manifest::decode(std::string_view sealed) {
  Reader in(unseal(kManifestFormat, sealed));
  Manifest manifest{in.word(), in.word(), in.index(), in.spec(), std::string(in.string()), {}};
  manifest.shards.resize(in.length());
  for (int64_t sum = 0; ShardRun & run : manifest.shards) {
    run = {in.integer(), in.index(INT64_MAX - sum)};
    sum += run.count;
  }
  in.expect_end();
  return manifest;
}

SaveWriter::SaveWriter(std::string path, ElementSpec spec, std::string structure, bool compress)
    : path_(std::move(path)),
      compress_(compress),
      manifest_{.spec = std::move(spec), .structure = std::move(structure), .shards = {}} {
  remove_unlisted_saves(path_);
  while (!lease_) {  // Another save may remove the folder in the instant before it is leased.
    manifest_.id = system_entropy();
    make_folder(saved_folder(path_, manifest_.id));
    lease_ = Lease::take(saved_folder(path_, manifest_.id));
  }
}

SaveWriter::~SaveWriter() {
  lease_.reset();
  remove_unlisted_saves(path_);
}

void SaveWriter::add(const Element& element, int64_t shard) {
  if (!chunk_) chunk_.emplace(ChunkHead{manifest_.id, 0, manifest_.spec, {}, {}}, compress_);
  chunk_->add(length_++, element);
  std::vector<ShardRun>& runs = manifest_.shards;
  if (runs.empty() || runs.back().shard != shard) runs.push_back({shard});
  ++runs.back().count;
  if (chunk_->raw_bytes() >= kChunkBytes) end_chunk();
}

void SaveWriter::end_chunk() {
  if (!chunk_) return;
  publish(saved_folder(path_, manifest_.id), text("{}{}", kChunkPrefix, manifest_.chunks++),
          chunk_->finish(), {.replaces = true, .durable = true});
  for (const BlockEntry& block : chunk_->head().blocks) {
    manifest_.digest = mix(manifest_.digest, block.checksum);
  }
  chunk_.reset();
}

void SaveWriter::commit() {
  end_chunk();
  for (const ShardRun& run : manifest_.shards) {
    manifest_.digest = mix(mix(manifest_.digest, run.shard), run.count);
  }
  publish(path_, kManifestName, {manifest_.encode()}, {.replaces = true, .durable = true});
}

std::shared_ptr<const SavedDataset> SavedDataset::open(const std::string& path, const Poll& poll) {
  auto saved = std::make_shared<SavedDataset>();
  saved->path = path;
  if (is_url(path)) {
    saved->manifest = remote_manifest(path);
  } else {
    lease_manifest(*saved);
  }
  const Manifest& manifest = saved->manifest;
  for (int64_t number = 0; number < manifest.chunks; ++number) {
    if (poll) poll();
    const std::string file = text("{}/{}{}", saved_folder(path, manifest.id), kChunkPrefix, number);
    if (!is_url(path) && !exists(file)) fail(Code::kDataLoss, "'{}' is missing", file);
    saved->index.add(file, open_chunk(file, manifest.id, manifest.spec));
  }
  if (const int64_t length = manifest.length();
      saved->index.size() != length || saved->index.end() != length) {
    fail(Code::kDataLoss, "the chunks of '{}' hold {} elements, not {}", path, saved->index.size(),
         length);
  }
  return saved;
}

}  // namespace feedline::store
