#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "expr/trace.h"
#include "plan/stage.h"
#include "stages/count.h"

// The factories of the common stages. Families such as mixing.h have headers of their own, and keep
// to the same rules. A factory means what the public Dataset method of its name means, and its
// errors open with that name. Inside a function that returns a dataset, a Value or a Count may be
// symbolic, and a function may capture.
namespace feedline::stages {

StagePtr from_tensor_slices(std::span<const Value> components);
StagePtr from_tensors(std::span<const Value> components);
StagePtr from_generator(GeneratorPtr generator, ElementSpec spec, std::span<const Value> arguments);
StagePtr range(const Count& start, const Count& stop, const Count& step, DType dtype);
StagePtr counter(const Count& start, const Count& step, DType dtype);

// With no `parallel_calls`, a function that calls user code is called in order on one thread.
StagePtr map(StagePtr input, const TracedFunction& function, std::optional<int64_t> parallel_calls);
// `ordered` says the same of a predicate.
StagePtr filter(StagePtr input, const TracedFunction& predicate, bool ordered);

// A `buffer_size` of kUnknownCardinality holds the whole input.
StagePtr shuffle(StagePtr input, const Count& buffer_size, std::optional<int64_t> seed,
                 bool reshuffle);
StagePtr global_shuffle(StagePtr input, std::optional<int64_t> seed, bool reshuffle);
// Throws, naming the stage that is in the way, unless any position can be reached.
void require_indexable(const Stage& stage);
// For these three, a negative count means "without end".
StagePtr repeat(StagePtr input, const Count& count);
StagePtr take(StagePtr input, const Count& count);
StagePtr skip(StagePtr input, const Count& count);
StagePtr shard(StagePtr input, const Count& num_shards, const Count& index);
// The shard that `distribute` by source gives a replica.
StagePtr share_of(StagePtr input, const Replica& replica);

StagePtr batch(StagePtr input, const Count& batch_size, bool drop_remainder);
StagePtr ignore_errors(StagePtr input, bool warn);
// Each list is empty, or has an entry for each component. A shape of unknown rank stands for the
// component's own, and an empty Tensor for zero.
StagePtr padded_batch(StagePtr input, const Count& batch_size,
                      const std::vector<Shape>& padded_shapes, const Element& padding_values,
                      bool drop_remainder);
StagePtr unbatch(StagePtr input);
StagePtr zip(std::vector<StagePtr> inputs);
StagePtr concatenate(const StagePtr& first, const StagePtr& second);
StagePtr enumerate(StagePtr input, const Count& start);
StagePtr prefetch(StagePtr input, int64_t buffer_size);
StagePtr cache(const StagePtr& input);

// Whether the stage is of one of these kinds.
inline bool is_one_of(const Stage& stage, std::initializer_list<std::string_view> kinds) {
  return std::ranges::count(kinds, stage.kind()) > 0;
}

// A traced function that returned the dataset `inner`.
struct DatasetFunction {
  TracedFunction bindings;  // Gives the values that `inner` takes from the function.
  ScopePtr scope;
  StagePtr inner;

  // Ends `trace`.
  static DatasetFunction finish(Trace& trace, StagePtr inner);
};

StagePtr flat_map(StagePtr input, const DatasetFunction& function);
// A `cycle_length` of kAutotune is 16 on every machine, since it decides the order.
// With `parallel_calls`, that many inner datasets are read ahead at once.
StagePtr interleave(StagePtr input, const DatasetFunction& function, const Count& cycle_length,
                    const Count& block_length, std::optional<int64_t> parallel_calls);

}  // namespace feedline::stages
