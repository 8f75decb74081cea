#include "stages/replicas/own_rows.h"

#include <algorithm>
#include <numeric>

#include "base/warning.h"
#include "kernels/copy.h"
#include "kernels/take_rows.h"
#include "plan/held.h"
#include "stages/batching.h"

namespace feedline::stages {
namespace {

Error as_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& caught) {
    return caught;
  }
}

const Recipe& unwrapped(const Recipe& recipe) {
  return recipe.form->wraps() ? unwrapped(Parts::of(recipe)[0]) : recipe;
}

// The same work, on a batch of other rows.
Recipe with_other_rows(const Recipe& batch, Recipes rows) {
  return {batch.form, batch.position, batch.draw, make_ref<Parts>(std::move(rows))};
}

// Some of an element's components, which one recipe gives.
struct BatchPart {
  const Recipe* recipe;
  std::span<Slot> out;
  size_t first_component;
  std::optional<Form::Batching> batching{};  // Set if the recipe shows its rows.

  // Those that are computed so far, and where each row of the batch is among them.
  std::vector<Slot> values{};
  std::vector<int64_t> places{};
  int64_t count = 0;  // Of rows in the batch.

  const Recipes& rows() const { return Parts::of(unwrapped(*recipe)); }
  bool is_divisible() const { return batching && batching->keeps_rows_apart; }
};

// In BatchPart::places.
constexpr int64_t kNotComputed = -1;
constexpr int64_t kRowFailed = -2;

void list_batch_parts(const Recipe& recipe, std::span<Slot> out, size_t first,
                      std::vector<BatchPart>& parts) {
  const std::span<const size_t> widths = recipe.form->part_widths();
  for (size_t i = 0, offset = 0; i < widths.size(); offset += widths[i++]) {
    list_batch_parts(Parts::of(recipe)[i], out.subspan(offset, widths[i]), first + offset, parts);
  }
  if (!widths.empty()) return;
  std::optional<Form::Batching> batching = unwrapped(recipe).form->batching();
  if (batching && recipe.form->wraps()) batching->keeps_rows_apart = false;
  parts.push_back({&recipe, out, first, batching});
}

class OwnRowsEvaluator final : public BatchingEvaluator {
 public:
  OwnRowsEvaluator(const NodeForm& form, Workspace& workspace, const RowChoice& choice,
                   std::atomic<bool>& has_warned)
      : BatchingEvaluator(form, workspace),
        node_(form.node()),
        choice_(choice),
        has_warned_(has_warned) {}

 private:
  // The replica has `size` rows, of which those from `first` to `end` are in the batch.
  struct OwnRange {
    int64_t first, end, size;
  };

  void assemble(const Recipes& batch, std::span<Slot> out) override {
    std::vector<BatchPart> parts;
    list_batch_parts(batch[0], out.first(node_.stage().input().spec().size()), 0, parts);
    for (BatchPart& part : parts) {
      if (part.batching) raise_known_errors(part);
      if (part.is_divisible()) {
        part.count = std::ssize(part.rows());
        part.places.assign(part.count, kNotComputed);
      } else {
        compute_whole(part);
      }
      if (part.count != parts[0].count) refuse_uneven(parts[0].count, part.count);
    }
    const OwnRange own = range_in(parts[0].count);
    for (BatchPart& part : parts) fill(part, own);
    if (choice_.pads) write_mask(parts, own, out.back());
  }

  OwnRange range_in(int64_t count) const {
    const auto [replicas, rank] = choice_.replica;
    if (count == 0) invalid("a batch has no rows");
    if (!choice_.pads && count % replicas != 0) {
      invalid("a batch of {} rows does not divide among {} replicas", count, replicas);
    }
    const int64_t rows = choice_.pads ? std::max(count, choice_.least_rows) : count;
    const int64_t size = divide_rounding_up(rows, replicas);
    return {std::min(rank * size, count), std::min((rank + 1) * size, count), size};
  }

  [[noreturn]] static void refuse_uneven(int64_t one, int64_t other) {
    invalid("the components of a batch have {} and {} rows; zip datasets before batching them", one,
            other);
  }

  // An error that a source or a barrier met may stand for lost rows, so every replica raises it,
  // whoever's row it is. One from I/O is never masked, as the others may not have met it.
  void raise_known_errors(const BatchPart& part) {
    for (const Recipe& row : part.rows()) {
      if (!row.has_failed()) continue;
      std::vector<Slot> scratch(width_of_rows(part));
      const std::exception_ptr error = workspace().try_compute(row, scratch, node_.label()).error;
      if (!error) continue;
      const bool ends_source = as_error(error).stage().starts_with("from_generator");
      if (!choice_.masks_errors || is_io_failure(error) || ends_source)
        std::rethrow_exception(error);
    }
  }

  static size_t width_of_rows(const BatchPart& part) {
    return part.batching ? part.batching->row_width : 0;
  }

  // Computes rows `first` to `end` one by one, and appends those that do not fail. Returns the
  // first error.
  std::exception_ptr try_rows(BatchPart& part, int64_t first, int64_t end, Recipes& good) {
    std::vector<Outcome> outcomes(end - first);
    in_pieces(first, end, [&](BatchingEvaluator& local, int64_t from, int64_t count) {
      Workspace& helper = static_cast<OwnRowsEvaluator&>(local).workspace();
      std::vector<Slot> scratch(width_of_rows(part));
      for (int64_t r = from; r < from + count; ++r) {
        outcomes[r - first] = helper.try_compute(part.rows()[r], scratch, node_.label());
      }
    });
    std::exception_ptr error;
    for (int64_t r = first; r < end; ++r) {
      Outcome& outcome = outcomes[r - first];
      part.places[r] = outcome.error ? kRowFailed : std::ssize(good);
      if (!error) error = outcome.error;
      if (!outcome.error) good.push_back(hold(std::move(outcome)));
    }
    return error;
  }

  // A row that fails is replaced by another before the rows are mixed.
  void compute_whole(BatchPart& part) {
    part.values.resize(part.out.size());
    if (choice_.masks_errors && part.batching) {
      part.places.resize(part.rows().size());
      Recipes good;
      const std::exception_ptr error = try_rows(part, 0, std::ssize(part.places), good);
      if (good.empty()) std::rethrow_exception(error);
      Recipes rows;
      for (const int64_t place : part.places) rows.push_back(good[std::max<int64_t>(place, 0)]);
      workspace().compute(with_other_rows(*part.recipe, std::move(rows)), part.values);
    } else {
      workspace().compute(*part.recipe, part.values);
    }
    for (size_t i = 0; i < part.values.size(); ++i) {
      const Shape& shape = part.values[i].value().shape();
      if (shape.rank() == 0) invalid("component {} is a scalar", part.first_component + i);
      if (i > 0 && shape[0] != part.count) refuse_uneven(part.count, shape[0]);
      part.count = shape[0];
    }
    part.places.resize(part.count);
    for (int64_t r = 0; r < part.count; ++r) {
      if (part.places[r] != kRowFailed) part.places[r] = r;
    }
  }

  void fill(BatchPart& part, const OwnRange& own) {
    if (part.is_divisible()) {
      Recipes rows = choice_.masks_errors ? good_rows(part, own) : own_rows(part, own);
      if (rows.empty()) {
        fill_with_zeros(part, own.size);
        return;
      }
      const bool is_full = std::ssize(rows) == own.size && own.end > own.first &&
                           part.places[own.end - 1] == own.size - 1;
      if (!is_full) part.values.resize(part.out.size());
      workspace().compute(with_other_rows(*part.recipe, std::move(rows)),
                          is_full ? part.out : std::span(part.values));
      if (is_full) return;
    }
    const auto places = std::span(part.places).subspan(own.first, own.end - own.first);
    const auto real = std::ranges::find_if(places, [](int64_t place) { return place >= 0; });
    std::vector<int64_t> sources(own.size, real == places.end() ? 0 : *real);
    for (size_t r = 0; r < places.size(); ++r) {
      if (places[r] >= 0) sources[r] = places[r];
    }
    for (size_t i = 0; i < part.out.size(); ++i) {
      const Tensor& all = part.values[i].value();
      Shape shape = all.shape();
      shape[0] = own.size;
      take_rows(all, sources, part.out[i].allocate(all.dtype(), shape));
    }
  }

  // A replica that has none needs one of the others' to repeat.
  static Recipes own_rows(BatchPart& part, const OwnRange& own) {
    if (own.first == own.end) return {part.rows()[0]};
    std::iota(part.places.begin() + own.first, part.places.begin() + own.end, 0);
    return {part.rows().begin() + own.first, part.rows().begin() + own.end};
  }

  // The same, less those that fail. None if the whole batch does, and zeros can stand for it.
  Recipes good_rows(BatchPart& part, const OwnRange& own) {
    Recipes good;
    std::exception_ptr error = try_rows(part, own.first, own.end, good);
    for (int64_t r = 0; good.empty() && r < part.count; ++r) {
      if (part.places[r] == kNotComputed) error = try_rows(part, r, r + 1, good);
    }
    const auto has_static_rows = [](const TensorSpec& spec) {
      return spec.shape.has_rank() && spec.shape.without(0).is_static();
    };
    if (good.empty() && !std::ranges::all_of(spec_of_part(part), has_static_rows)) {
      std::rethrow_exception(error);
    }
    if (good.empty() && part.count > 1 && !has_warned_.exchange(true)) {
      print_warning(
          text("{} masked a whole batch, which looks more like a bug than like bad data: {}",
               node_.label(), as_error(error).what()));
    }
    return good;
  }

  std::span<const TensorSpec> spec_of_part(const BatchPart& part) const {
    return std::span(node_.stage().spec()).subspan(part.first_component, part.out.size());
  }

  void fill_with_zeros(const BatchPart& part, int64_t size) const {
    for (size_t i = 0; TensorSpec spec : spec_of_part(part)) {
      spec.shape[0] = size;
      fill_zeros(part.out[i++].allocate(spec.dtype, spec.shape));
    }
  }

  void write_mask(std::span<const BatchPart> parts, const OwnRange& own, Slot& out) const {
    const std::span<bool> mask = out.allocate(DType::kBool, {own.size}).mutable_values<bool>();
    std::ranges::fill(mask, false);
    int64_t faults = 0;
    for (int64_t r = own.first; r < own.end; ++r) {
      const auto failed = [&](const BatchPart& part) { return part.places[r] == kRowFailed; };
      mask[r - own.first] = std::ranges::none_of(parts, failed);
      faults += mask[r - own.first] ? 0 : 1;
    }
    node_.counters().faults.add(faults);
  }

  Node& node_;
  const RowChoice& choice_;
  std::atomic<bool>& has_warned_;
};

}  // namespace

std::unique_ptr<Evaluator> own_rows_evaluator(const NodeForm& form, Workspace& workspace,
                                              const RowChoice& choice,
                                              std::atomic<bool>& has_warned) {
  return std::make_unique<OwnRowsEvaluator>(form, workspace, choice, has_warned);
}

std::optional<int64_t> rows_shown_by(const Recipe& recipe) {
  if (is_held(recipe) && Held::of(recipe).is_ready()) {
    const Element& values = Held::of(recipe).outcome().values;
    if (values.empty() || values[0].shape().rank() == 0) return std::nullopt;
    return values[0].shape()[0];
  }
  const Recipe& inner = unwrapped(recipe);
  if (inner.form->batching()) return std::ssize(Parts::of(inner));
  if (recipe.form->part_widths().empty()) return std::nullopt;
  std::optional<int64_t> fewest;
  for (const Recipe& part : Parts::of(recipe)) {
    const std::optional<int64_t> rows = rows_shown_by(part);
    if (rows && (!fewest || *rows < *fewest)) fewest = rows;
  }
  return fewest;
}

}  // namespace feedline::stages
