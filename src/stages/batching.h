#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "base/host_lock.h"
#include "plan/workspace.h"
#include "stages/count.h"
#include "stages/node_form.h"

// What the stages that make batches share: all but how rows become tensors.
namespace feedline::stages {

// Its recipes are the Parts that are its rows.
class BatchingForm : public PartsForm {
 public:
  BatchingForm(Node& node, bool keeps_rows_apart)
      : PartsForm(node), keeps_rows_apart_(keeps_rows_apart) {}

  std::string origin(const Recipe& recipe) const override;
  std::optional<Batching> batching() const final {
    return Batching{node().stage().input().spec().size(), keeps_rows_apart_};
  }

 private:
  bool keeps_rows_apart_;
};

// A stage whose elements are batches, as `distribute` sees it.
class MakesBatches {
 public:
  virtual ~MakesBatches() = default;

  // The sizes of a full batch. Empty if they depend on an outer element.
  virtual std::vector<int64_t> batch_sizes() const = 0;
  // Whether its forms keep rows apart.
  virtual bool keeps_rows_apart() const { return false; }
  // The same stage over another input, with these in place of batch_sizes().
  virtual StagePtr resized(StagePtr input, std::span<const int64_t> sizes) const = 0;
};

class BatchingEvaluator : public Evaluator {
 public:
  BatchingEvaluator(const NodeForm& form, Workspace& workspace)
      : form_(form), workspace_(workspace) {}

  void compute(const Recipe& recipe, std::span<Slot> out) final;
  void flush() final;

 protected:
  virtual void assemble(const Recipes& rows, std::span<Slot> out) = 0;

  Workspace& workspace() const { return workspace_; }

  // Covers rows [done, total) with calls of `work(evaluator, first, count)`. Other threads may make
  // some of them, each with its own evaluator of this form.
  template <class Work>
  void in_pieces(int64_t done, int64_t total, const Work& work) {
    for (Clock::time_point start = host_lock::work_clock(); done < total;) {
      workspace_.checkpoint();
      const int64_t left = total - done;
      const int64_t piece =
          row_time_ == Nanos(0) ? 1 : std::max<int64_t>(kPieceTime / row_time_, 1);
      if (left > piece && row_time_ * left > kWorthSharing) {
        share(done, total, piece, work);
        return;
      }
      const int64_t count = std::min(piece, left);
      const Nanos counted_before = workspace_.counted_time();
      work(*this, done, count);
      done += count;
      const Clock::time_point end = host_lock::work_clock();
      count_piece(count, end - std::exchange(start, end), counted_before);
    }
  }

 private:
  // Rows are computed in pieces of about this long, with a checkpoint between them.
  static constexpr Nanos kPieceTime = std::chrono::microseconds(100);
  // Other threads are invited to help with a batch that has this long to go.
  static constexpr Nanos kWorthSharing = std::chrono::milliseconds(1);

  template <class Work>
  void share(int64_t done, int64_t total, int64_t piece, const Work& work) {
    const auto do_piece = [&](Workspace& helper, int64_t index) {
      const int64_t first = done + (index * piece);
      const int64_t count = std::min(piece, total - first);
      auto& local = static_cast<BatchingEvaluator&>(helper.evaluator(form_));
      const Clock::time_point start = host_lock::work_clock();
      const Nanos counted_before = helper.counted_time();
      work(local, first, count);
      local.count_piece(count, host_lock::work_clock() - start, counted_before);
    };
    const int64_t pieces = divide_rounding_up(total - done, piece);
    workspace_.runtime().executor().spread(workspace_, form_.node(), pieces, do_piece);
  }

  void count_piece(int64_t rows, Nanos time, Nanos counted_before) {
    row_time_ = (time / rows) + Nanos(1);
    const Nanos own = time - (workspace_.counted_time() - counted_before);
    workspace_.note_counted_time(own);
    own_time_ += own;
  }

  const NodeForm& form_;
  Workspace& workspace_;
  Nanos own_time_{0};
  Nanos row_time_{0};  // Zero until it is measured.
  int64_t batches_ = 0;
  int64_t bytes_ = 0;
};

// Stacks rows of one shape, which are elements of the input of the form's node.
std::unique_ptr<Evaluator> stacking_evaluator(const NodeForm& form, Workspace& workspace);

class BatchingStage : public Stage, public MakesBatches {
 public:
  std::string arguments() const override;
  bool may_block(Node& node) const final { return an_input_may_block(node); }
  CursorPtr open(Node& node, const Context& context) const final;
  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const final;
  Recipe read_recipe(Node& node, RecipeReader& in) const final;
  // The size, and then the flag.
  void write(PlanWriter& out) const override;
  std::vector<int64_t> batch_sizes() const final;

 protected:
  BatchingStage(std::string_view kind, StagePtr source, Count size, bool drop_remainder);

  // The first dimension of each component. The spec starts as the input's with that added.
  int64_t leading_dimension() const;
  bool drops_remainder() const { return drop_remainder_; }

  virtual const BatchingForm& form(Node& node) const = 0;

 private:
  Count size_;
  bool drop_remainder_;
};

}  // namespace feedline::stages
