#include "workers_in_threads.h"

#include <deque>
#include <mutex>
#include <thread>

#include "runtime/workers/worker_run.h"

namespace feedline::test {
namespace {

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(Shipment shipment, int count, std::function<Fate()> fate)
      : shipment_(std::move(shipment)), fate_(std::move(fate)), workers_(count) {}

  void start(int worker) override {
    workers_[worker] = {std::make_unique<WorkerRun>(shipment_.plan, shipment_.user_code),
                        {{Reply::Kind::kAnswered}}};
  }

  void send(int worker, const Parcel& request) override {
    Worker& own = workers_[worker];
    if (own.fate != Fate::kServes) return;
    own.fate = fate_ ? fate_() : Fate::kServes;
    if (own.fate == Fate::kHangs) return;
    Reply reply = own.fate == Fate::kServes ? Reply{Reply::Kind::kAnswered, own.run->serve(request)}
                                            : Reply{Reply::Kind::kLost, {}, "died"};
    const std::lock_guard lock(mutex_);
    own.replies.push_back(std::move(reply));
  }

  Reply receive(int worker, Nanos longest_wait) override {
    std::deque<Reply>& replies = workers_[worker].replies;
    if (const std::lock_guard lock(mutex_); !replies.empty()) {
      Reply reply = std::move(replies.front());
      replies.pop_front();
      return reply;
    }
    std::this_thread::sleep_for(longest_wait);
    return {};
  }

  void kill(int /*worker*/) override {}
  void stop() override {}

 private:
  struct Worker {
    std::unique_ptr<WorkerRun> run;
    std::deque<Reply> replies;
    Fate fate = Fate::kServes;
  };

  Shipment shipment_;
  std::function<Fate()> fate_;
  std::mutex mutex_;
  std::vector<Worker> workers_;
};

class ThreadWorkers final : public WorkerSource {
 public:
  ThreadWorkers(const Settings& given, std::function<Fate()> fate)
      : WorkerSource(given), fate_(std::move(fate)) {}

  std::unique_ptr<Transport> connect(const Shipment& shipment) const override {
    return std::make_unique<ThreadTransport>(shipment, settings.count, fate_);
  }

 private:
  std::function<Fate()> fate_;
};

}  // namespace

std::shared_ptr<const WorkerSource> workers_in_threads(int count, std::function<Fate()> fate,
                                                       Nanos timeout) {
  return std::make_shared<ThreadWorkers>(WorkerSource::Settings{count, timeout, Nanos(0)},
                                         std::move(fate));
}

}  // namespace feedline::test
