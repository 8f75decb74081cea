#include <map>
#include <numeric>

#include "io/store/saved.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/count.h"
#include "stages/node_form.h"
#include "stages/store/stored.h"

namespace feedline::stages {
namespace {

using store::SavedDataset;

class LoadEvaluator final : public Evaluator {
 public:
  LoadEvaluator(Workspace& workspace, const Node& node, const SavedDataset& saved,
                store::BlockCache& blocks)
      : workspace_(workspace), node_(node), saved_(saved), rows_(blocks, saved.manifest.spec) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    try {
      if (!rows_.read_on(recipe.position, out)) {
        rows_.read(*saved_.index.find(recipe.position), recipe.position, out);
      }
      workspace_.count_time(node_, rows_.take_time());
    } catch (...) {
      std::rethrow_exception(capture_error(node_.label(), text("element {}", recipe.position)));
    }
  }
  void flush() override { rows_.rest(); }

 private:
  Workspace& workspace_;
  const Node& node_;
  const SavedDataset& saved_;
  store::RowReader rows_;
};

class LoadForm final : public NodeForm {
 public:
  LoadForm(Node& node, const SavedDataset& saved) : NodeForm(node), saved_(saved) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<LoadEvaluator>(workspace, node(), saved_, blocks_);
  }
  void on_stop() override { blocks_.clear(); }

 private:
  const SavedDataset& saved_;
  mutable store::BlockCache blocks_;
};

std::map<int64_t, int64_t> sizes_by_shard(const store::Manifest& manifest) {
  std::map<int64_t, int64_t> sizes;
  for (const store::ShardRun& run : manifest.shards) sizes[run.shard] += run.count;
  return sizes;
}

// Empty if that is the order of saving.
std::vector<int64_t> positions_by_shard(const store::Manifest& manifest) {
  if (std::ranges::is_sorted(manifest.shards, {}, &store::ShardRun::shard)) return {};
  std::map<int64_t, int64_t> next = sizes_by_shard(manifest);
  for (int64_t start = 0; auto& [shard, size] : next) start += std::exchange(size, start);
  std::vector<int64_t> positions(manifest.length());
  for (int64_t first = 0; const store::ShardRun& run : manifest.shards) {
    const auto place = positions.begin() + next[run.shard];
    std::iota(place, place + run.count, first);
    next[run.shard] += run.count;
    first += run.count;
  }
  return positions;
}

class LoadStage final : public Stage {
 public:
  LoadStage(std::shared_ptr<const SavedDataset> saved, bool by_shard)
      : Stage("load", Role::kSource, {}), saved_(std::move(saved)), by_shard_(by_shard) {
    if (by_shard) order_ = positions_by_shard(saved_->manifest);
    spec_ = saved_->manifest.spec;
    cardinality_ = saved_->index.size();
    traits_.indexable = traits_.owes_work = traits_.owes_io = true;
  }

  std::string arguments() const override {
    return text("{} elements{}", cardinality_, by_shard_ ? ", by shard" : "");
  }
  uint64_t content_hash() const override { return saved_->manifest.digest; }
  std::string notes(Rewriting /*rewriting*/) const override { return text("'{}'", saved_->path); }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    append_positions(&node.state<LoadForm>(*saved_), positions, out);
    if (order_.empty()) return;
    for (Recipe& recipe : std::span(out).last(positions.size())) {
      recipe.position = order_[recipe.position];
    }
  }
  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<LoadForm>(*saved_), in.index(cardinality_)};
  }

  void write(PlanWriter& out) const override {
    out.string(saved_->path);
    out.flag(by_shard_);
    out.word(content_hash());
  }

 private:
  std::shared_ptr<const SavedDataset> saved_;
  bool by_shard_;
  std::vector<int64_t> order_;
};

const bool kLoadStageRegistered = register_stage("load", [](PlanReader& in) {
  const std::string path(in.string());
  StagePtr stage = load(path, in.flag()).stage;
  if (stage->content_hash() != in.word()) {
    fail(Code::kFailedPrecondition, "load: other elements have been saved to '{}' since", path);
  }
  return stage;
});

}  // namespace

Loaded load(const std::string& path, bool by_shard, const std::function<void()>& poll) {
  return in_context("load", [&] {
    if (path.empty()) invalid("the path is empty");
    const auto saved = SavedDataset::open(absolute_path(path), poll);
    Loaded loaded{std::make_shared<LoadStage>(saved, by_shard), saved->manifest.structure, {}};
    for (const auto& [shard, size] : sizes_by_shard(saved->manifest)) {
      loaded.shard_sizes.push_back(size);
    }
    return loaded;
  });
}

}  // namespace feedline::stages
