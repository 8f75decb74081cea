#include "io/file.h"
#include "plan/recipe_wire.h"
#include "plan/store_key.h"
#include "stages/count.h"
#include "stages/store/cache_site.h"
#include "stages/store/stored.h"

namespace feedline::stages {
namespace {

constexpr std::string_view kFileCacheKind = "file_cache";
constexpr std::string_view kSnapshotKind = "snapshot";

// All that a plan stores of the stage.
struct CacheChoice {
  bool is_snapshot = false;
  std::string root;
  uint64_t key = 0;
  bool compress = false;

  store::CacheRoot open_root() const { return {root, key, is_snapshot}; }
};

std::shared_ptr<CacheSite> site_for(const StagePtr& input, const CacheChoice& choice) {
  store::CacheFolder::Settings settings{.spec = input->spec(),
                                        .compress = choice.compress,
                                        .is_private = !input->traits().repeatable};
  if (input->traits().indexable && is_finite(input->cardinality())) {
    settings.length = input->cardinality();
  }
  settings.upstream = [input] {
    std::vector<std::shared_ptr<const SourceLog>> logs;
    for_each_stage(*input, [&](const Stage& stage) {
      const auto* keeper = dynamic_cast<const KeepsSources*>(&stage);
      if (auto log = keeper ? keeper->kept_sources() : nullptr) logs.push_back(std::move(log));
    });
    return logs;
  };
  return std::make_shared<CacheSite>(choice.open_root(), std::move(settings));
}

// Whether it is indexable never depends on the files: the stages below it would then have other
// cursors in a cold run than in a warm one, and a state would not pass between them.
class FileCacheStage final : public Stage, public KeepsSources, public HasStoreKey {
 public:
  // `length` is that of the cache, if it is complete.
  FileCacheStage(const StagePtr& source, CacheChoice choice, std::shared_ptr<CacheSite> site,
                 std::optional<int64_t> length)
      : Stage(choice.is_snapshot ? kSnapshotKind : kFileCacheKind,
              source->traits().indexable ? Role::kDeferred : Role::kBarrier, {source}),
        choice_(std::move(choice)),
        site_(std::move(site)),
        length_(length) {
    if (role() == Role::kBarrier) {
      traits_.settle();
      traits_.has_files = true;
    }
    traits_.owes_work = traits_.owes_io = true;
    if (!length) return;
    cardinality_ = *length;
    traits_.lookahead = Traits::kUnlimited;
  }

  CacheSite& site() const { return *site_; }

  bool freezes_input() const override { return true; }
  bool observes_failures() const override { return true; }
  uint64_t input_key() const override { return choice_.key; }
  std::shared_ptr<const SourceLog> kept_sources() const override { return site_->sources(); }

  std::string notes(Rewriting /*rewriting*/) const override {
    const char* filling =
        role() == Role::kDeferred ? "stores each element on first use" : "stores a growing prefix";
    return text("{} in '{}'", length_ ? "complete" : filling, choice_.root);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return traits_.indexable ? Stage::open(node, context) : open_stream_cache(node, *site_);
  }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    gather_slots(node, *site_, positions, out);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    const bool is_bounded = traits_.indexable && is_finite(cardinality_);
    const int64_t position = in.index(is_bounded ? cardinality_ : INT64_MAX);
    Recipes one;
    if (traits_.indexable) {
      gather_slots(node, *site_, {&position, 1}, one);
    } else {
      gather_stream(node, *site_, std::nullopt, {&position, 1}, one);
    }
    return std::move(one[0]);
  }

  void write(PlanWriter& out) const override {
    out.string(choice_.root);
    out.word(choice_.key);
    out.flag(choice_.compress);
    out.optional(length_);
  }

 private:
  CacheChoice choice_;
  std::shared_ptr<CacheSite> site_;
  std::optional<int64_t> length_;
};

class IndexedCacheStage final : public Stage {
 public:
  IndexedCacheStage(StagePtr cache, int64_t length)
      : Stage("indexed_cache", Role::kOrder, {std::move(cache)}) {
    if (!is_file_cache(input()) || traits_.indexable) invalid("it needs a cache of a stream");
    cardinality_ = length;
    traits_.indexable = true;
    traits_.has_files = false;
    traits_.lookahead = Traits::kUnlimited;
  }

  std::string arguments() const override { return text("{} elements", cardinality_); }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    CacheSite& site = static_cast<const FileCacheStage&>(input()).site();
    gather_stream(node.input(), site, cardinality_, positions, out);
  }

  void write(PlanWriter& out) const override { out.count(cardinality_); }
};

template <bool kIsSnapshot>
StagePtr read_file_cache(PlanReader& in) {
  const CacheChoice choice{kIsSnapshot, std::string(in.string()), in.word(), in.flag()};
  return std::make_shared<FileCacheStage>(in.input(), choice, site_for(in.input(), choice),
                                          in.optional());
}

const bool kFileCacheStagesRegistered = register_stage(kFileCacheKind, read_file_cache<false>) &&
                                        register_stage(kSnapshotKind, read_file_cache<true>) &&
                                        register_stage("indexed_cache", [](PlanReader& in) {
                                          return indexed_cache(in.input(), in.index());
                                        });

// The stages keep the new seeds wherever else they are used, so that a cached `take` of a fixed
// shuffle and an uncached `skip` of it stay disjoint.
void adopt_stored_seeds(const Stage& input, const store::CacheRoot& root) {
  const std::vector<Randomness*> stages = unseeded_stages(input);
  if (stages.empty()) return;
  std::vector<uint64_t> seeds;
  seeds.reserve(stages.size());
  for (const Randomness* stage : stages) seeds.push_back(stage->seeds().automatic);
  seeds = root.agree_on_seeds(seeds);
  for (size_t i = 0; i < stages.size(); ++i) {
    stages[i]->restore({.automatic = seeds[i]}, stages[i]->next_epoch());
  }
}

}  // namespace

StagePtr file_cache(const StagePtr& input, const CacheRequest& request,
                    const std::function<void()>& poll) {
  return in_context(request.is_snapshot ? "snapshot" : "cache", [&]() -> StagePtr {
    if (request.path.empty()) invalid("the path is empty");
    if (input->is_inner()) {
      invalid(
          "one path cannot hold a dataset that depends on the element of a flat_map or "
          "interleave; store the result of that stage instead");
    }
    const CacheChoice choice{request.is_snapshot,
                             absolute_path(request.path + (request.is_snapshot ? "" : ".feedline")),
                             store_key(*input, request.version, poll), request.compress};
    adopt_stored_seeds(*input, choice.open_root());
    const std::shared_ptr<CacheSite> site = site_for(input, choice);
    const std::shared_ptr<store::CacheFolder> folder = site->open(hash_seeds(*input), poll);
    const auto length = folder->is_complete() ? std::optional(folder->reach().end) : std::nullopt;
    return std::make_shared<FileCacheStage>(input, choice, site, length);
  });
}

bool is_file_cache(const Stage& stage) { return dynamic_cast<const FileCacheStage*>(&stage); }

int64_t stored_length(const Stage& cache, const std::function<void()>& poll) {
  CacheSite& site = static_cast<const FileCacheStage&>(cache).site();
  const auto [end, is_final] = site.open(hash_seeds(cache), poll)->reach();
  if (!is_final)
    fail(Code::kFailedPrecondition, "a source file changed while the cache was filled");
  return end;
}

StagePtr indexed_cache(StagePtr cache, int64_t length) {
  return make_stage<IndexedCacheStage>("indexed", std::move(cache), length);
}

}  // namespace feedline::stages
