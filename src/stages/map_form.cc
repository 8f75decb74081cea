#include "stages/map_form.h"

#include <algorithm>

#include "plan/recipe_wire.h"
#include "plan/workspace.h"

namespace feedline::stages {
namespace {

ProgramPtr program_of(const MapForm& form) {
  std::vector<GraphPtr> chain;
  for (const Mapper* map : form.maps()) chain.push_back(map->mapping().function());
  const Mapper& last = *form.maps().back();
  return last.mapping().program(chain, last.node().rewriting());
}

// Keeps the counters of a program's ops. Reading the clock for every op would cost more than many
// ops do, so it times a sample of the short runs.
class OpMeter {
 public:
  OpMeter(const MapForm& form, const Graph& graph)
      : stage_(form.maps().back()->node().counters()), timings_(graph.nodes.size()) {
    for (const GraphNode& node : graph.nodes) {
      ops_.push_back(&form.maps()[node.segment]->node().counters().op(name_of(node)));
    }
  }

  // What to pass to Frame::run().
  std::span<OpTiming> timings() { return countdown_ == 0 ? timings_ : std::span<OpTiming>(); }

  void count_run(int64_t elements, std::span<Slot> outputs) {
    if (countdown_-- > 0) {
      uncounted_ += elements;
      return;
    }
    flush();
    take_sample(elements, outputs);
    uncounted_ = elements;
    flush();
  }

  // As the last sample has it.
  Nanos time_for(int64_t elements) const { return time_each_ * elements; }

  // The runs since the last sample are taken to be like it.
  void flush() {
    if (uncounted_ == 0) return;
    const auto scaled = [&](int64_t amount) { return amount * uncounted_ / sampled_elements_; };
    for (size_t i = 0; i < ops_.size(); ++i) {
      ops_[i]->elements.add(uncounted_);
      ops_[i]->nanos.add(scaled(sample_[i].time.count()));
      ops_[i]->bytes.add(scaled(sample_[i].bytes));
    }
    stage_.bytes.add(scaled(sampled_bytes_));
    stage_.computed.add(std::exchange(uncounted_, 0));
  }

 private:
  void take_sample(int64_t elements, std::span<Slot> outputs) {
    constexpr Nanos kLongPerOp = std::chrono::microseconds(5);
    constexpr int kLongestPeriod = 127;
    sample_ = timings_;
    sampled_elements_ = elements;
    sampled_bytes_ = 0;
    for (const Slot& output : outputs) {
      sampled_bytes_ += static_cast<int64_t>(output.value().memory_size());
    }
    Nanos total{0};
    for (const OpTiming& timing : sample_) total += timing.time;
    time_each_ = total / elements;
    // The first runs are cold, so they must not stand for many others.
    period_ = std::min((2 * period_) + 1, kLongestPeriod);
    countdown_ = total > kLongPerOp * std::ssize(ops_) ? 0 : period_;
  }

  Counters& stage_;
  std::vector<OpCounters*> ops_;
  std::vector<OpTiming> timings_;
  std::vector<OpTiming> sample_;
  int64_t sampled_elements_ = 0;
  int64_t sampled_bytes_ = 0;
  Nanos time_each_{0};
  int period_ = 0;
  int countdown_ = 0;
  int64_t uncounted_ = 0;
};

class MapEvaluator final : public Evaluator {
 public:
  MapEvaluator(const MapForm& form, Workspace& workspace)
      : form_(form),
        last_(*form.maps().back()),
        workspace_(workspace),
        base_(workspace.evaluator(form.base())),
        program_(program_of(form)),
        graph_(program_->graph()),
        frame_(program_),
        meter_(form, graph_),
        inputs_(graph_.inputs.size()),
        rows_(workspace) {
    for (const Mapper* map : form.maps()) keys_.push_back(map->node().keys());
    for (size_t i = 0; i < inputs_.size(); ++i) frame_.bind_input(i, inputs_[i]);
    const size_t row_bytes = static_byte_size(graph_.spec_of(graph_.inputs));
    if (program_->maps_rows() && row_bytes > 0 && workspace.runtime().options().optimize) {
      rows_at_once_ = kStackedBytes / row_bytes;
    }
  }

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    base_.compute(recipe, inputs_);
    if (last_.mapping().calls_user_code()) {
      const Mapper::Turn turn(last_, workspace_);
      const Counters::Busy busy(last_.node().counters());
      run(out, 1, &recipe);
    } else {
      run(out, 1, &recipe);
    }
  }

  // An element-wise program runs once for many small rows: its inputs are stacked first.
  bool compute_rows(std::span<const Recipe> recipes, std::span<Tensor> batch,
                    int64_t first) override {
    if (std::min(recipes.size(), rows_at_once_) < 2) return false;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].shape().without(0) != graph_.values[graph_.outputs[i]].spec.shape) return false;
    }
    while (!recipes.empty()) {
      const size_t count = std::min(recipes.size(), rows_at_once_);
      compute_stacked(recipes.first(count), batch, first);
      recipes = recipes.subspan(count);
      first += static_cast<int64_t>(count);
    }
    return true;
  }

  void prefetch(const Recipe& recipe) override { base_.prefetch(recipe); }
  void flush() override { meter_.flush(); }

 private:
  // Stacked inputs stay in the first-level cache.
  static constexpr size_t kStackedBytes = size_t{32} << 10;

  void compute_stacked(std::span<const Recipe> recipes, std::span<Tensor> batch, int64_t first) {
    const int64_t count = std::ssize(recipes);
    stacked_.clear();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const TensorSpec& spec = graph_.values[graph_.inputs[i]].spec;
      stacked_.push_back(inputs_[i].allocate(spec.dtype, spec.shape.with_inserted(0, count)));
    }
    rows_.write(base_, recipes, stacked_, 0);
    stacked_.clear();

    std::vector<Slot> out(batch.size());
    for (size_t i = 0; i < out.size(); ++i) {
      Shape shape = batch[i].shape();
      const int64_t row_size = batch[i].size() / std::exchange(shape[0], count);
      out[i].reserve(batch[i], shape, count * row_size, first * row_size);
    }
    try {
      run(out, count, nullptr);
    } catch (const Error&) {
      blame_row(recipes);
      throw;
    }
  }

  // Runs the stacked rows one by one, so that the error names its element.
  void blame_row(std::span<const Recipe> recipes) {
    Element stacked;
    for (Slot& input : inputs_) stacked.push_back(input.take());
    std::vector<Slot> out(graph_.outputs.size());
    for (int64_t row = 0; row < std::ssize(recipes); ++row) {
      for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].assign(stacked[i].row(row));
      run(out, 1, &recipes[row]);
    }
  }

  void run(std::span<Slot> out, int64_t elements, const Recipe* recipe) {
    for (size_t i = 0; i < out.size(); ++i) frame_.bind_output(i, out[i]);
    try {
      frame_.run(keys_.data(), recipe ? recipe->draw : 0, meter_.timings());
    } catch (...) {
      std::rethrow_exception(capture_error(failed_stages(), recipe ? form_.origin(*recipe) : ""));
    }
    meter_.count_run(elements, out);
    workspace_.note_counted_time(meter_.time_for(elements));
    for (Slot& input : inputs_) input.trim();
  }

  std::string failed_stages() const {
    const GraphNode& node = frame_.failed_node();
    const std::string& last = form_.maps()[node.segment]->node().label();
    if (node.first_segment == node.segment) return last;
    return text("{} to {}", form_.maps()[node.first_segment]->node().label(), last);
  }

  const MapForm& form_;
  Mapper& last_;
  Workspace& workspace_;
  Evaluator& base_;
  ProgramPtr program_;
  const Graph& graph_;
  Frame frame_;
  OpMeter meter_;
  std::vector<DrawKeys> keys_;
  std::vector<Slot> inputs_;
  RowWriter rows_;
  Element stacked_;
  size_t rows_at_once_ = 0;
};

}  // namespace

MapForm::MapForm(const Form& base, std::vector<Mapper*> maps)
    : Form(maps.back()->node()), base_(base), maps_(std::move(maps)) {
  for (const Mapper* map : maps_) draws_ = draws_ || map->mapping().draws();
}

std::unique_ptr<Evaluator> MapForm::evaluator(Workspace& workspace) const {
  return std::make_unique<MapEvaluator>(*this, workspace);
}

std::optional<Form::Batching> MapForm::batching() const {
  std::optional<Batching> batching = base_.batching();
  if (batching) batching->keeps_rows_apart = false;
  return batching;
}

// As if nothing were fused, so that a state does not depend on Options::optimize.
void MapForm::write(const Recipe& recipe, RecipeWriter& out) const {
  for (size_t i = maps_.size(); i-- > 0;) {
    out.stage(maps_[i]->node());
    if (maps_[i]->mapping().is_probe()) out.count(0);
    if (maps_[i]->mapping().draws()) out.word(recipe.draw);
    if (!maps_[i]->mapping().function()->nodes.empty()) out.note_work();
  }
  out.recipe_as(base_, recipe);
}

}  // namespace feedline::stages
