#include "feedline/dataset.h"

#include "api/access.h"
#include "api/indexed.h"
#include "api/lambdas.h"
#include "base/warning.h"
#include "plan/explain.h"
#include "runtime/iteration.h"
#include "stages/drawn_order.h"
#include "stages/records.h"
#include "stages/replicas/distribute.h"
#include "stages/stages.h"

namespace feedline {
namespace {

stages::Count count_of(const Expr& expr, std::string_view what) {
  return {ExprAccess::value_of(expr), what};
}

TracedFunction trace(const Dataset::TracedMap& function, const ElementSpec& spec) {
  const OpenTrace open(Trace::begin("", spec));
  return open.finish(function(open.arguments()));
}

stages::DatasetFunction trace(const Dataset::TracedDataset& function, const ElementSpec& spec) {
  const OpenTrace open(Trace::begin("", spec));
  return stages::DatasetFunction::finish(*open,
                                         DatasetAccess::stage_of(function(open.arguments())));
}

StagePtr watched_for_leaks(StagePtr cut) {
  if (const std::optional<std::string> warning = stages::note_cut(cut)) warn(*warning);
  return cut;
}

}  // namespace

Dataset::Dataset(StagePtr stage, Options options)
    : stage_(std::move(stage)), options_(std::move(options)) {}

Dataset Dataset::then(StagePtr stage) const { return Dataset(std::move(stage), options_); }

Dataset Dataset::from_tensor_slices(const Exprs& components) {
  return Dataset(stages::from_tensor_slices(ExprAccess::values_of(components)));
}

Dataset Dataset::from_tensors(const Exprs& components) {
  return Dataset(stages::from_tensors(ExprAccess::values_of(components)));
}

Dataset Dataset::from_generator(GeneratorFactory factory, ElementSpec spec) {
  return Dataset(
      stages::from_generator(generator_calling(std::move(factory)), std::move(spec), {}));
}

Dataset Dataset::range(const Expr& start, const Expr& stop, const Expr& step) {
  // Braces fix the order in which symbolic values are bound, and with it the plan.
  const std::array counts{count_of(start, "range: start"), count_of(stop, "range: stop"),
                          count_of(step, "range: step")};
  return Dataset(stages::range(counts[0], counts[1], counts[2], DType::kInt64));
}

Dataset Dataset::counter(const Expr& start, const Expr& step) {
  const std::array counts{count_of(start, "counter: start"), count_of(step, "counter: step")};
  return Dataset(stages::counter(counts[0], counts[1], DType::kInt64));
}

Dataset Dataset::tfrecord(const std::vector<std::string>& paths) {
  return tfrecord(from_tensor_slices({Tensor::of(std::vector<Bytes>(paths.begin(), paths.end()))}));
}

Dataset Dataset::tfrecord(const Dataset& paths) {
  return paths.then(stages::records(paths.stage_, "tfrecord"));
}

Dataset Dataset::text_lines(const Dataset& paths) {
  return paths.then(stages::records(paths.stage_, "lines"));
}

Dataset Dataset::fixed_length_records(const Dataset& paths, int64_t record_bytes,
                                      int64_t header_bytes, int64_t footer_bytes) {
  return paths.then(stages::records(paths.stage_, "fixed_length",
                                    {{"record_bytes", record_bytes},
                                     {"header_bytes", header_bytes},
                                     {"footer_bytes", footer_bytes}}));
}

Dataset Dataset::zip(const std::vector<Dataset>& inputs) {
  std::vector<StagePtr> sources;
  sources.reserve(inputs.size());
  for (const Dataset& input : inputs) sources.push_back(input.stage_);
  StagePtr zipped = stages::zip(std::move(sources));
  return inputs[0].then(std::move(zipped));
}

Dataset Dataset::map(const TracedMap& function) const {
  return then(stages::map(stage_, trace(function, element_spec()), {}));
}

Dataset Dataset::map(LambdaMap function, ElementSpec spec, Calls calls) const {
  return then(stages::map(stage_,
                          function_calling(std::move(function), element_spec(), std::move(spec)),
                          calls == Calls::kParallel ? std::optional(kAutotune) : std::nullopt));
}

Dataset Dataset::filter(const TracedPredicate& predicate) const {
  const TracedMap as_map = [&](const Exprs& components) { return Exprs{predicate(components)}; };
  return then(stages::filter(stage_, trace(as_map, element_spec()), /*ordered=*/false));
}

Dataset Dataset::filter(LambdaPredicate predicate, Calls calls) const {
  LambdaMap as_map = [predicate = std::move(predicate)](const Element& element) {
    return Element{Tensor::scalar(predicate(element))};
  };
  const TracedFunction function =
      function_calling(std::move(as_map), element_spec(), {{DType::kBool, Shape()}});
  return then(stages::filter(stage_, function, calls == Calls::kInOrder));
}

Dataset Dataset::flat_map(const TracedDataset& function) const {
  return then(stages::flat_map(stage_, trace(function, element_spec())));
}

Dataset Dataset::interleave(const TracedDataset& function, int64_t cycle_length,
                            int64_t block_length, std::optional<int64_t> parallel_calls) const {
  return then(stages::interleave(stage_, trace(function, element_spec()), cycle_length,
                                 block_length, parallel_calls));
}

Dataset Dataset::shuffle(int64_t buffer_size, std::optional<int64_t> seed, bool reshuffle) const {
  return then(stages::shuffle(stage_, buffer_size, seed, reshuffle));
}

Dataset Dataset::global_shuffle(std::optional<int64_t> seed, bool reshuffle) const {
  StagePtr input = in_context("global_shuffle", [&] { return feedline::indexed(stage_); });
  return then(stages::global_shuffle(std::move(input), seed, reshuffle));
}

Dataset Dataset::indexed() const {
  return then(in_context("indexed", [&] { return feedline::indexed(stage_); }));
}

Dataset Dataset::ignore_errors(bool log_warning) const {
  return then(stages::ignore_errors(stage_, log_warning));
}

Dataset Dataset::repeat(const Expr& count) const {
  return then(stages::repeat(stage_, count_of(count, "repeat: count")));
}

Dataset Dataset::take(const Expr& count) const {
  return then(watched_for_leaks(stages::take(stage_, count_of(count, "take: count"))));
}

Dataset Dataset::skip(const Expr& count) const {
  return then(watched_for_leaks(stages::skip(stage_, count_of(count, "skip: count"))));
}

Dataset Dataset::shard(int64_t num_shards, int64_t index) const {
  return then(stages::shard(stage_, num_shards, index));
}

Dataset Dataset::batch(int64_t batch_size, bool drop_remainder) const {
  return then(stages::batch(stage_, batch_size, drop_remainder));
}

Dataset Dataset::padded_batch(int64_t batch_size, const std::vector<Shape>& padded_shapes,
                              const Element& padding_values, bool drop_remainder) const {
  return then(
      stages::padded_batch(stage_, batch_size, padded_shapes, padding_values, drop_remainder));
}

Dataset Dataset::distribute(const Replica& replica, const Distribution& distribution) const {
  return then(stages::distribute(stage_, replica, distribution));
}

Dataset Dataset::unbatch() const { return then(stages::unbatch(stage_)); }

Dataset Dataset::concatenate(const Dataset& other) const {
  return then(stages::concatenate(stage_, other.stage_));
}

Dataset Dataset::enumerate(int64_t start) const { return then(stages::enumerate(stage_, start)); }

Dataset Dataset::prefetch(int64_t buffer_size) const {
  return then(stages::prefetch(stage_, buffer_size));
}

Dataset Dataset::cache() const { return then(stages::cache(stage_)); }

Dataset Dataset::with_options(const Options& options) const { return Dataset(stage_, options); }

const ElementSpec& Dataset::element_spec() const { return stage_->spec(); }

int64_t Dataset::cardinality() const { return stage_->cardinality(); }

std::string Dataset::explain() const { return feedline::explain(*stage_, options_.optimize); }

Iterator Dataset::iterator(std::optional<int64_t> epoch) const {
  return Iterator(std::make_unique<Iteration>(stage_, options_, EpochChoice{.named = epoch}));
}

}  // namespace feedline
