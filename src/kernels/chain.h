#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "base/slot.h"
#include "feedline/tensor.h"
#include "kernels/merged_loops.h"

namespace feedline {

// Element-wise steps run one tile at a time, so that only the last step's result leaves the cache.
// Operands broadcast. A lone op is a chain too, which is why fusing changes no byte.
// A chain keeps scratch memory between runs: use each on one thread at a time.
class Chain {
 public:
  // An operand, or the result of a step.
  using Term = int;

  // Declares the next operand of run(). A constant is the same tensor in every run.
  Term operand(DType dtype, bool is_constant = false);

  // These add steps, and throw Code::kWrongType for a dtype that the step is not defined on.
  Term cast(Term term, DType to);
  Term apply(Math math, std::initializer_list<Term> arguments);

  DType dtype_of(Term term) const { return terms_[term].dtype; }

  // The result is the last step's. There must be one.
  void run(std::span<const Tensor* const> operands, Slot& out);

  // Whether the last run was one loop from bytes to floats, with constants that only repeat.
  bool can_pick() const;
  // Whether it is known by now that no run will be.
  bool never_picks() const;
  // If it can pick, this is that run again, on bytes that it picks from a row.
  void run_picked(PickedBytes bytes, float* out) const;

 private:
  struct TermState {
    DType dtype;
    const std::byte* data = nullptr;  // Of the current tile.
  };
  struct Operand {
    Term term = 0;
    bool is_constant = false;
    Shape shape = Shape::unknown();  // As last planned for.
    enum class Layout : uint8_t { kFull, kRepeating, kOther } layout = Layout::kFull;
    Tensor expanded;  // One tile of a repeating operand, or the whole of any other.
  };
  struct Step {
    Loop loop = nullptr;
    Loop picking_loop = nullptr;
    std::array<Term, 3> arguments{};
    Term result = 0;
    std::byte* tile = nullptr;
  };

  Term add_step(Loop loop, DType dtype, std::span<const Term> arguments);
  void plan(std::span<const Tensor* const> operands);
  void assign_tiles();
  void expand(Operand& operand, const Tensor& value) const;

  std::vector<TermState> terms_;
  std::vector<Operand> operands_;
  std::vector<Step> steps_;
  std::vector<Tensor> tiles_;
  Shape shape_;
  int64_t size_ = 0;
  int64_t tile_size_ = 0;
  int64_t tile_capacity_ = 0;
};

// A converted copy, or `tensor` itself if it has that dtype.
Tensor cast_tensor(const Tensor& tensor, DType to);

}  // namespace feedline
