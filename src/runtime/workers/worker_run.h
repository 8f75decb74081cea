#pragma once

#include <memory>

#include "plan/workspace.h"
#include "runtime/workers/messages.h"
#include "runtime/workers/parcel.h"

namespace feedline {

// The copy of a run that a worker holds. It has no cursors, and computes the recipes that it is
// sent on the calling thread. One thread at a time.
class WorkerRun final : public Runtime, private Executor {
 public:
  // Throws, naming the stage, if this build lacks anything that the plan needs. `user_code` is as
  // the shipment's.
  WorkerRun(const Parcel& plan, const UserCodeTable& user_code, DescribeError describe = {});
  ~WorkerRun() override;

  Parcel serve(const Parcel& request);

 private:
  WorkerRun(ParcelReader in, const UserCodeTable& user_code, DescribeError describe);

  Executor& executor() override { return *this; }
  std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input,
                                        ReadAhead::Plan plan) override;
  std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) override;
  void before_start(JobPtr job) override { submit(std::move(job)); }

  void submit(JobPtr job) override;

  DescribeError describe_;
  std::unique_ptr<NodeTree> nodes_;
  Workspace workspace_;
};

}  // namespace feedline
