#include "runtime/workers/messages.h"

#include <algorithm>

#include "base/fail.h"
#include "plan/error_wire.h"
#include "plan/plan_wire.h"
#include "runtime/workers/parcel.h"

namespace feedline {
namespace {

void pack_outcome(const Outcome& outcome, const DescribeError& describe, ParcelWriter& out) {
  out.flag(outcome.error != nullptr);
  if (!outcome.error) {
    out.values(outcome.values);
    return;
  }
  write_error(outcome.error, out);
  try {
    std::rethrow_exception(outcome.error);
  } catch (const Error& error) {
    out.flag(dynamic_cast<const FileChanged*>(&error) != nullptr);
    out.string(describe ? describe(error) : "");
  }
}

Outcome unpack_outcome(ParcelReader& in, const WorkerSource& source) {
  if (!in.flag()) return {in.values()};
  const Error error = read_error(in);
  const bool is_change = in.flag();
  const std::string details(in.string());
  if (!is_change) return {{}, source.revive(error, details)};
  FileChanged change("");
  static_cast<Error&>(change) = error;
  return {{}, std::make_exception_ptr(change)};
}

}  // namespace

Shipment ship(const NodeTree& nodes) {
  SerializedPlan serialized = serialize_plan(nodes.plan());
  ParcelWriter out;
  out.flag(nodes.root().runtime().options().optimize);
  out.large_string(std::move(serialized.bytes));
  const UserCodeTable& all = serialized.user_code;
  out.count(all.size());
  for (const UserCodePtr& code : all) out.flag(dynamic_cast<const Generator*>(code.get()));
  nodes.write(out);
  Shipment shipment{out.finish(), UserCodeTable(all.size()), std::vector<std::string>(all.size())};
  for (const Node* node : nodes.numbered()) {
    if (!node->stage().lends_user_code()) continue;
    for (const UserCodePtr& code : node->stage().user_code()) {
      const size_t index = std::ranges::find(all, code) - all.begin();
      shipment.user_code.at(index) = code;
      shipment.callers.at(index) = node->label();
    }
  }
  return shipment;
}

Parcel WorkRequest::pack() const {
  ParcelWriter out;
  out.string(label);
  out.count(width);
  out.integer(time_limit.count());
  out.count(byte_limit);
  out.flag(logs_sources);
  out.large_string(recipes.bytes);
  out.values(recipes.tensors);
  return out.finish();
}

WorkRequest WorkRequest::unpack(const Parcel& parcel) {
  ParcelReader in(parcel);
  WorkRequest request{std::string(in.string()),
                      in.count(),
                      Nanos(in.integer()),
                      in.count(),
                      in.flag(),
                      {std::string(in.large_string()), {}}};
  const Element tensors = in.values();
  request.recipes.tensors.assign(tensors.begin(), tensors.end());
  in.expect_end();
  return request;
}

Parcel pack_reply(const Executor::Returned& returned, const SourceLog& sources,
                  const NodeTree& nodes, const DescribeError& describe) {
  ParcelWriter out;
  out.integer(returned.time.count());
  out.count(returned.outcomes.size());
  for (const Outcome& outcome : returned.outcomes) pack_outcome(outcome, describe, out);
  std::vector<SourceStamp> stamps;
  for (size_t next = 0; sources.read(next, stamps);) {
  }
  out.count(stamps.size());
  for (const SourceStamp& stamp : stamps) {
    out.string(stamp.path);
    for (const int64_t each : {stamp.size, stamp.modified_ns, stamp.changed_ns}) out.integer(each);
  }
  for (const Node* node : nodes.numbered()) node->counters().drain(out);
  return out.finish();
}

Executor::Returned unpack_reply(const Parcel& parcel, const NodeTree& nodes,
                                const WorkerSource& source) {
  ParcelReader in(parcel);
  Executor::Returned returned{{}, Nanos(in.integer()), source.settings.worthwhile_time};
  returned.outcomes.resize(in.length());
  if (returned.outcomes.empty()) damaged("a worker has computed nothing");
  for (Outcome& outcome : returned.outcomes) outcome = unpack_outcome(in, source);
  const std::shared_ptr<SourceLog> log = SourceLog::current();
  for (size_t left = in.length(); left > 0; --left) {
    const SourceStamp stamp{std::string(in.string()), in.integer(), in.integer(), in.integer()};
    if (log) log->add(stamp);
  }
  for (const Node* node : nodes.numbered()) node->counters().absorb(in);
  in.expect_end();
  return returned;
}

}  // namespace feedline
