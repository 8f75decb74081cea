#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "base/system.h"
#include "expr/graph_wire.h"
#include "feedline/error.h"
#include "feedline/tensor.h"

// All that the engine needs of whatever starts other processes and carries bytes to them.
namespace feedline {

// A message. Large values are kept apart as uint8 vectors, so that they need not be copied into it.
struct Parcel {
  std::string head;
  std::vector<Tensor> arrays;
};

// What makes a worker.
struct Shipment {
  Parcel plan;  // For WorkerRun.
  // Its user code, each piece with the label of a stage that calls it. One that stays is null.
  UserCodeTable user_code;
  std::vector<std::string> callers;
};

// The workers of one run, by number. One thread may send to a worker while another receives from
// it or kills it, and any may call stop(). No other calls for one worker overlap.
class Transport {
 public:
  virtual ~Transport() = default;

  // Begins to make the worker, in place of any earlier one. Its first reply is empty, and says that
  // it has built its WorkerRun.
  virtual void start(int worker) = 0;
  // For WorkerRun::serve(). It may still be serving the one before, and replies in order.
  virtual void send(int worker, const Parcel& request) = 0;

  struct Reply {
    enum class Kind : uint8_t {
      kNotYet,
      kAnswered,
      kLost,     // It has died, or cannot be reached.
      kRefused,  // It is alive, and cannot do as it is asked.
    };
    Kind kind = Kind::kNotYet;
    Parcel parcel{};
    std::string cause{};
  };
  virtual Reply receive(int worker, Nanos longest_wait) = 0;

  // Ends a worker that is given up, so that a send which waits for it returns.
  virtual void kill(int worker) = 0;
  // Ends every worker.
  virtual void stop() = 0;
};

// Options::workers. Thread-safe.
class WorkerSource {
 public:
  struct Settings {
    int count = 1;
    Nanos timeout;          // A worker that is silent for so long has hung.
    Nanos worthwhile_time;  // As Executor::Returned's.
  };

  explicit WorkerSource(const Settings& given) : settings(given) {}
  virtual ~WorkerSource() = default;

  virtual std::unique_ptr<Transport> connect(const Shipment& shipment) const = 0;

  // The error that user code raised on a worker, from what that worker's DescribeError gave.
  virtual std::exception_ptr revive(const Error& error, const std::string& /*details*/) const {
    return std::make_exception_ptr(error);
  }

  const Settings settings;
};

}  // namespace feedline
