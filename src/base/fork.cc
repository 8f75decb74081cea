#include "base/fork.h"

#include <pthread.h>

#include <array>
#include <atomic>

namespace feedline {
namespace {

// Every ForkSafeMutex is one of these, so that fork can take them all without a registry.
struct alignas(64) Stripe {
  std::mutex mutex;
};
constinit std::array<Stripe, 16> stripes;
constinit std::atomic<size_t> next_stripe{0};
constinit std::atomic<uint64_t> generation{0};

void lock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}

void unlock_all() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}

[[maybe_unused]] const int kRegistered = pthread_atfork(lock_all, unlock_all, [] {
  ++generation;
  unlock_all();
});

}  // namespace

uint64_t fork_generation() { return generation.load(std::memory_order_relaxed); }

ForkSafeMutex::ForkSafeMutex() : mutex_(&stripes[next_stripe++ % stripes.size()].mutex) {}

}  // namespace feedline
