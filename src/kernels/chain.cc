#include "kernels/chain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/dtypes.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

// A few tiles of this many floats fit the first-level cache.
constexpr int64_t kLargestTile = 1024;
// The most lanes that a vector of floats has.
constexpr int64_t kLanes = 16;

// Whether broadcasting `part` to `whole` just repeats its values.
bool repeats_within(const Shape& part, const Shape& whole) {
  const int64_t* first = std::ranges::find_if(part, [](int64_t n) { return n != 1; });
  return std::equal(first, part.end(), whole.end() - (part.end() - first));
}

bool gives_bool(Math math) { return math >= Math::kEqual && math <= Math::kLessEqual; }

bool holds_only_numbers(const Tensor& tensor) {
  return tensor.dtype() == DType::kFloat32 &&
         std::ranges::none_of(tensor.values<float>(), [](float x) { return std::isnan(x); });
}

// The one step that does all of `run`, if there is one. `numbers` has, by term, the constants
// with no NaN: of two NaNs, a merged loop might keep the other.
template <class Step>
std::optional<Step> merged_step(std::span<const Step> run, std::span<const Step> later,
                                std::span<const Tensor* const> numbers) {
  Step merged = run.back();
  std::vector<Loop> loops;
  size_t taken = 1;
  for (size_t i = 0; i < run.size(); ++i) {
    auto [value, constant, unused] = run[i].arguments;
    loops.push_back(run[i].loop);
    const bool commutes = loops[i] == find_loop(Math::kAdd, DType::kFloat32) ||
                          loops[i] == find_loop(Math::kMultiply, DType::kFloat32);
    if (commutes && numbers[value]) std::swap(value, constant);
    if (i == 0) {
      merged.arguments.fill(value);
      if (loops[i] == find_cast(DType::kUInt8, DType::kFloat32)) continue;
    } else if (value != run[i - 1].result || std::ranges::any_of(later, [&](const Step& step) {
                 return std::ranges::count(step.arguments, run[i - 1].result) > 0;
               })) {
      return std::nullopt;
    }
    if (!numbers[constant] || taken == merged.arguments.size()) return std::nullopt;
    merged.arguments[taken++] = constant;
  }
  const Tensor* first = taken > 1 ? numbers[merged.arguments[1]] : nullptr;
  const bool is_scalar = first && first->size() == 1;
  const MergedLoops found =
      find_merged_loops(loops, is_scalar ? std::optional(*first->data<float>()) : std::nullopt);
  merged.loop = found.plain;
  merged.picking_loop = found.picking;
  return merged.loop ? std::optional(merged) : std::nullopt;
}

template <class Step>
void merge_steps(std::vector<Step>& steps, std::span<const Tensor* const> numbers) {
  for (size_t first = 0; first < steps.size(); ++first) {
    const std::span<const Step> rest = std::span(steps).subspan(first);
    for (size_t length = std::min<size_t>(3, rest.size()); length > 0; --length) {
      if (const auto merged = merged_step(rest.first(length), rest.subspan(length), numbers)) {
        steps[first] = *merged;
        steps.erase(steps.begin() + first + 1, steps.begin() + first + length);
        break;
      }
    }
  }
}

}  // namespace

Chain::Term Chain::operand(DType dtype, bool is_constant) {
  Operand& added = operands_.emplace_back();
  added.term = static_cast<Term>(terms_.size());
  added.is_constant = is_constant;
  terms_.push_back({dtype});
  return added.term;
}

Chain::Term Chain::add_step(Loop loop, DType dtype, std::span<const Term> arguments) {
  Step step{.loop = loop, .result = static_cast<Term>(terms_.size())};
  step.arguments.fill(arguments[0]);
  std::ranges::copy(arguments, step.arguments.begin());
  steps_.push_back(step);
  terms_.push_back({dtype});
  return step.result;
}

Chain::Term Chain::cast(Term term, DType to) {
  const DType from = dtype_of(term);
  if (const Loop loop = find_cast(from, to)) return add_step(loop, to, {&term, 1});
  if (from == DType::kString || to == DType::kString) {
    fail(Code::kWrongType, "cannot cast {} to {}", from, to);
  }
  return cast(cast(term, DType::kFloat32), to);
}

Chain::Term Chain::apply(Math math, std::initializer_list<Term> arguments) {
  const DType dtype = dtype_of(*(arguments.end() - 1));
  const Loop loop = find_loop(math, arithmetic_dtype(dtype));
  if (!loop) fail(Code::kWrongType, "it is not defined on {}", dtype);
  std::vector<Term> widened(arguments);
  for (Term& term : widened) {
    if (is_half(dtype_of(term))) term = cast(term, DType::kFloat32);
  }
  if (gives_bool(math)) return add_step(loop, DType::kBool, widened);
  const Term result = add_step(loop, arithmetic_dtype(dtype), widened);
  return is_half(dtype) ? cast(result, dtype) : result;
}

void Chain::run(std::span<const Tensor* const> operands, Slot& out) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]->shape() != operands_[i].shape) {
      plan(operands);
      break;
    }
  }
  const DType dtype = dtype_of(steps_.back().result);
  std::byte* result = out.allocate(dtype, shape_).mutable_data();
  if (size_ == 0) return;
  for (size_t i = 0; i < operands.size(); ++i) {
    Operand& operand = operands_[i];
    if (operand.layout != Operand::Layout::kFull && !operand.is_constant) {
      expand(operand, *operands[i]);
    }
  }
  for (int64_t start = 0; start < size_; start += tile_size_) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = operands_[i];
      const Tensor& value =
          operand.layout == Operand::Layout::kFull ? *operands[i] : operand.expanded;
      const int64_t offset = operand.layout == Operand::Layout::kRepeating ? 0 : start;
      terms_[operand.term].data = value.data() + (offset * size_of(value.dtype()));
    }
    steps_.back().tile = result + (start * size_of(dtype));
    const auto count = static_cast<size_t>(std::min(tile_size_, size_ - start));
    for (const Step& step : steps_) {
      const std::array<const void*, 3> arguments = {terms_[step.arguments[0]].data,
                                                    terms_[step.arguments[1]].data,
                                                    terms_[step.arguments[2]].data};
      step.loop(arguments.data(), step.tile, count);
    }
  }
}

bool Chain::never_picks() const {
  return tile_capacity_ > 0 && (steps_.size() != 1 || !steps_[0].picking_loop);
}

bool Chain::can_pick() const {
  if (tile_capacity_ == 0 || never_picks()) return false;
  if (tile_size_ < size_ && tile_size_ % BytePicks::kValues != 0) return false;
  return std::ranges::all_of(operands_, [&](const Operand& operand) {
    const bool is_picked = operand.term == steps_[0].arguments[0];
    return operand.is_constant != is_picked &&
           operand.layout == (is_picked ? Operand::Layout::kFull : Operand::Layout::kRepeating);
  });
}

void Chain::run_picked(PickedBytes bytes, float* out) const {
  const Step& step = steps_[0];
  const std::array<const void*, 3> arguments = {&bytes, terms_[step.arguments[1]].data,
                                                terms_[step.arguments[2]].data};
  for (int64_t start = 0; start < size_; start += tile_size_) {
    step.picking_loop(arguments.data(), out + start, std::min(tile_size_, size_ - start));
    bytes.picks += tile_size_ / BytePicks::kValues;
  }
}

void Chain::plan(std::span<const Tensor* const> operands) {
  operands_[0].shape = Shape::unknown();  // If this throws, the next run plans again.
  shape_ = Shape();
  for (const Tensor* operand : operands) shape_ = broadcast_shapes(shape_, operand->shape());
  size_ = shape_.num_elements();
  if (size_ == 0) return;

  // Repeating operands are suffixes of one shape, so the longest period is a multiple of the rest.
  int64_t period = 1;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Tensor& value = *operands[i];
    if (value.size() == size_) {
      operands_[i].layout = Operand::Layout::kFull;
    } else if (value.size() <= kLargestTile && repeats_within(value.shape(), shape_)) {
      operands_[i].layout = Operand::Layout::kRepeating;
      period = std::max(period, value.size());
    } else {
      operands_[i].layout = Operand::Layout::kOther;
    }
  }
  if (std::lcm(period, kLanes) <= kLargestTile) period = std::lcm(period, kLanes);
  tile_size_ = std::min(size_, kLargestTile / period * period);
  if (tile_capacity_ == 0) {
    std::vector<const Tensor*> numbers(terms_.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands_[i].is_constant && holds_only_numbers(*operands[i])) {
        numbers[operands_[i].term] = operands[i];
      }
    }
    merge_steps(steps_, numbers);
  }
  if (tile_size_ > tile_capacity_) assign_tiles();

  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands_[i].is_constant && operands_[i].layout != Operand::Layout::kFull) {
      expand(operands_[i], *operands[i]);
    }
  }
  for (size_t i = 0; i < operands.size(); ++i) operands_[i].shape = operands[i]->shape();
}

// Gives each step but the last a tile, reusing those whose last reader has run.
void Chain::assign_tiles() {
  std::vector<size_t> last_read(terms_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    for (const Term argument : steps_[i].arguments) last_read[argument] = i;
  }
  tiles_.clear();
  std::vector<size_t> busy_until;
  for (size_t i = 0; i + 1 < steps_.size(); ++i) {
    const DType dtype = dtype_of(steps_[i].result);
    size_t tile = 0;
    while (tile < tiles_.size() && (busy_until[tile] >= i || tiles_[tile].dtype() != dtype)) ++tile;
    if (tile == tiles_.size()) {
      tiles_.emplace_back(dtype, Shape{tile_size_});
      busy_until.push_back(0);
    }
    busy_until[tile] = last_read[steps_[i].result];
    steps_[i].tile = tiles_[tile].mutable_data();
    terms_[steps_[i].result].data = steps_[i].tile;
  }
  tile_capacity_ = tile_size_;
}

void Chain::expand(Operand& operand, const Tensor& value) const {
  const bool repeating = operand.layout == Operand::Layout::kRepeating;
  const Shape shape = repeating ? Shape{tile_size_} : shape_;
  if (!operand.expanded || operand.expanded.shape() != shape) {
    operand.expanded = Tensor(value.dtype(), shape);
  }
  if (repeating) {
    fill_repeating(value, operand.expanded);
  } else {
    broadcast_into(value, operand.expanded);
  }
}

Tensor cast_tensor(const Tensor& tensor, DType to) {
  if (tensor.dtype() == to) return tensor;
  Chain chain;
  chain.cast(chain.operand(tensor.dtype()), to);
  Slot result;
  chain.run(std::array{&tensor}, result);
  return result.take();
}

}  // namespace feedline
