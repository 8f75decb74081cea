#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/export.h"
#include "feedline/expr.h"
#include "feedline/iterator.h"
#include "feedline/options.h"
#include "feedline/replicas.h"
#include "feedline/tensor.h"

namespace feedline {

class Stage;

// How a file cache, a saved dataset or a snapshot is stored.
struct StoreOptions {
  bool compress = false;  // With zstd.
  // Stands for the lambdas and generators above it, which cannot be hashed. Change it with them.
  std::optional<std::string> version{};
};

// An immutable plan for a sequence of elements. Copies are cheap, and it is thread-safe.
// The methods mean what tf.data's of the same names mean. A bad argument throws an Error at once.
class FEEDLINE_API Dataset {
 public:
  // A traced function is called once, with symbolic components, and then runs as native ops.
  using TracedMap = std::function<Exprs(const Exprs&)>;
  using TracedPredicate = std::function<Expr(const Exprs&)>;
  using TracedDataset = std::function<Dataset(const Exprs&)>;
  // From the state and an element to the next state and the output.
  using TracedScan = std::function<std::pair<Exprs, Exprs>(const Exprs&, const Exprs&)>;
  using TracedScalar = std::function<Expr(const Exprs&)>;
  using TracedWindow = std::function<Dataset(const Expr& key, const Dataset& window)>;

  // A lambda is called for each element, on Feedline's threads, and must not write to its argument.
  using LambdaMap = std::function<Element(const Element&)>;
  using LambdaPredicate = std::function<bool(const Element&)>;
  enum class Calls : uint8_t {
    // The lambda is pure and thread-safe. It may be called early, in any order, or not at all.
    kParallel,
    // It may keep state. It is called in order, on one thread, and ahead only as prefetch() asks.
    kInOrder,
  };

  // Starts a pass, and returns the function that gives its elements, then nothing.
  using GeneratorFactory = std::function<std::function<std::optional<Element>()>()>;

  // These share the tensors. Do not write to them afterwards.
  static Dataset from_tensor_slices(const Exprs& components);
  static Dataset from_tensors(const Exprs& components);

  // It is called as a kInOrder lambda is. What it gives is copied if anything else can see it.
  static Dataset from_generator(GeneratorFactory factory, ElementSpec spec);
  static Dataset range(const Expr& stop) { return range(0, stop); }
  static Dataset range(const Expr& start, const Expr& stop, const Expr& step = 1);
  static Dataset counter(const Expr& start = 0, const Expr& step = 1);
  // The records of files, as string scalars. Each may be plain, gzip or zlib.
  static Dataset tfrecord(const std::vector<std::string>& paths);
  static Dataset tfrecord(const Dataset& paths);
  static Dataset text_lines(const Dataset& paths);
  static Dataset fixed_length_records(const Dataset& paths, int64_t record_bytes,
                                      int64_t header_bytes = 0, int64_t footer_bytes = 0);
  // The components of all the inputs, side by side. It has the first input's options.
  static Dataset zip(const std::vector<Dataset>& inputs);
  // Random int64s without end.
  static Dataset random(std::optional<int64_t> seed = {}, bool rerandomize = false);
  // With no weights, all inputs are equally likely. These two have the first input's options.
  static Dataset sample_from_datasets(const std::vector<Dataset>& inputs,
                                      const std::vector<double>& weights = {},
                                      std::optional<int64_t> seed = {}, bool stop_on_empty = false,
                                      bool rerandomize = false);
  static Dataset choose_from_datasets(const std::vector<Dataset>& inputs, const Dataset& choices,
                                      bool stop_on_empty = true);
  // What save() wrote.
  static Dataset load(const std::string& path);

  Dataset map(const TracedMap& function) const;
  // The results must match `spec`.
  Dataset map(LambdaMap function, ElementSpec spec, Calls calls = Calls::kParallel) const;
  Dataset filter(const TracedPredicate& predicate) const;
  Dataset filter(LambdaPredicate predicate, Calls calls) const;
  Dataset flat_map(const TracedDataset& function) const;
  // With `parallel_calls`, that many inner datasets are read ahead at once. The order is the same.
  Dataset interleave(const TracedDataset& function, int64_t cycle_length = kAutotune,
                     int64_t block_length = 1, std::optional<int64_t> parallel_calls = {}) const;
  Dataset scan(const Exprs& initial_state, const TracedScan& function) const;
  Dataset take_while(const TracedPredicate& predicate) const;
  Dataset group_by_window(const TracedScalar& key, const TracedWindow& reduce,
                          int64_t window_size) const;

  Dataset shuffle(int64_t buffer_size, std::optional<int64_t> seed = {},
                  bool reshuffle = true) const;
  // Gives record files a length and seeking, by building or loading their indexes now.
  Dataset indexed() const;
  // A permutation of the whole of indexed(), in constant memory.
  Dataset global_shuffle(std::optional<int64_t> seed = {}, bool reshuffle = true) const;
  Dataset repeat(const Expr& count = -1) const;
  Dataset take(const Expr& count) const;
  Dataset skip(const Expr& count) const;
  Dataset shard(int64_t num_shards, int64_t index) const;
  Dataset batch(int64_t batch_size, bool drop_remainder = false) const;
  // Each list is empty, or has an entry for each component. An unknown dimension pads to the
  // batch's longest, and the default value is zero.
  Dataset padded_batch(int64_t batch_size, const std::vector<Shape>& padded_shapes = {},
                       const Element& padding_values = {}, bool drop_remainder = false) const;
  // Padded batches of elements whose `length` lies between the same two boundaries.
  Dataset bucket_by_sequence_length(const TracedScalar& length,
                                    const std::vector<int64_t>& boundaries,
                                    const std::vector<int64_t>& batch_sizes,
                                    bool drop_remainder = false) const;
  // Sliding windows, each with its elements stacked as by batch().
  Dataset window(int64_t size, std::optional<int64_t> shift = {}, int64_t stride = 1,
                 bool drop_remainder = false) const;
  Dataset rebatch(const std::vector<int64_t>& batch_sizes, bool drop_remainder = false) const;
  // Rows of `length` filled with whole sequences, and their segment ids and positions.
  Dataset pack(int64_t length) const;
  Dataset unique() const;
  // Disjoint parts that are the same in every epoch.
  std::vector<Dataset> split(const std::vector<double>& fractions, int64_t seed = 0) const;
  Dataset assert_cardinality(int64_t expected) const;
  Dataset ignore_errors(bool log_warning = false) const;
  Dataset unbatch() const;
  Dataset concatenate(const Dataset& other) const;
  // Puts an int64 before each element's components.
  Dataset enumerate(int64_t start = 0) const;
  Dataset prefetch(int64_t buffer_size = kAutotune) const;
  Dataset cache() const;
  // A cache in files, which runs and processes share.
  Dataset cache(const std::string& path, const StoreOptions& options = {}) const;
  Dataset snapshot(const std::string& path, const StoreOptions& options = {}) const;
  // Writes every element now.
  void save(const std::string& path, const StoreOptions& options = {}) const;

  // This replica's rows of each batch. Only stages that need no values may follow.
  Dataset distribute(const Replica& replica, const Distribution& distribution = {}) const;

  // Replaces the options. They pass on to derived datasets, and apply to the whole pipeline.
  Dataset with_options(const Options& options) const;

  const ElementSpec& element_spec() const;
  // A count, kInfiniteCardinality or kUnknownCardinality.
  int64_t cardinality() const;
  // The plan as text for people: what is fused, a barrier, or user code.
  std::string explain() const;

  // The next epoch, or a named one. Only the first moves the epoch counters of the random stages.
  Iterator iterator(std::optional<int64_t> epoch = {}) const;

 private:
  friend struct DatasetAccess;
  explicit Dataset(std::shared_ptr<const Stage> stage, Options options = {});
  Dataset then(std::shared_ptr<const Stage> stage) const;

  std::shared_ptr<const Stage> stage_;
  Options options_;
};

}  // namespace feedline
