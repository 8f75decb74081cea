#pragma once

#include <functional>
#include <string>

#include "io/source_log.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"
#include "runtime/workers/transport.h"

// What a run and its workers say to each other. Both are the same release, and nothing is stored.
namespace feedline {

Shipment ship(const NodeTree& nodes);

struct WorkRequest {
  std::string label;  // For errors that have no stage.
  size_t width = 0;
  Nanos time_limit{0};
  size_t byte_limit = 0;
  bool logs_sources = false;
  Encoded recipes;

  Parcel pack() const;
  static WorkRequest unpack(const Parcel& parcel);
};

// What else tells an Error from user code, for WorkerSource::revive(). May be empty.
using DescribeError = std::function<std::string(const Error&)>;

// Takes what the nodes have counted along.
Parcel pack_reply(const Executor::Returned& returned, const SourceLog& sources,
                  const NodeTree& nodes, const DescribeError& describe);
// Gives the counts to `nodes`, and the sources to this thread's log.
Executor::Returned unpack_reply(const Parcel& parcel, const NodeTree& nodes,
                                const WorkerSource& source);

}  // namespace feedline
