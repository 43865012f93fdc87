#include "runtime/thread_pool.h"

#include "runtime/error.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <sched.h>
#include <unistd.h>

namespace nnc::runtime {
namespace {

using namespace std::chrono_literals;

/// A thread that has done its share waits for this many pauses, a microsecond or two, before it
/// helps. Most loops end sooner, and looking at a share slows its owner down.
constexpr int kPausesBeforeHelping = 64;

/// Waits that start as a pure spin, and then offer the core to other threads.
class Backoff {
public:
  void pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
    if (++spins_ % kSpinsPerLook != 0)
      return;
    const Clock::time_point now = Clock::now();
    if (spins_ == kSpinsPerLook)
      start_ = now;
    waited_ = now - start_;
    if (waited_ > kYieldAfter)
      sched_yield();
  }

  bool shouldSleep() const { return waited_ > kSleepAfter; }

private:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kSpinsPerLook = 64;
  static constexpr auto kYieldAfter = 50us;
  /// Long enough to bridge the serial kernels of a network.
  static constexpr auto kSleepAfter = 1ms;

  size_t spins_ = 0;
  Clock::time_point start_;
  Clock::duration waited_{};
};

} // namespace

ThreadPool::ThreadPool(int threadCount) : nnc_pool{threadCount, this}, process_(getpid()) {
  if (threads < 1 || threads > kMaxThreads)
    raise(NNC_ERROR_ARGUMENT, "a pool has 1 to ", kMaxThreads, " threads, not ", threads);
  parallel_for = [](void* pool, size_t tasks, nnc_task_fn function, void* argument) {
    static_cast<ThreadPool*>(pool)->run(tasks, function, argument);
  };
  shares_ = std::vector<Share>(threads);
  startWorkers();
}

ThreadPool::~ThreadPool() {
  // The child of a fork has no workers to wait for.
  if (getpid() == process_)
    stopWorkers();
}

void ThreadPool::run(size_t tasks, nnc_task_fn function, void* argument) {
  const bool divisible = threads > 1 && tasks > 1 && tasks <= UINT32_MAX;
  if (!divisible || busy_.exchange(true, std::memory_order_acquire)) {
    for (size_t task = 0; task < tasks; ++task)
      function(argument, task, 0);
    return;
  }
  const uint64_t begin = end_.load(std::memory_order_relaxed);
  const Tasks loop{begin, begin + tasks};
  function_ = function;
  argument_ = argument;
  begin_.store(loop.begin, std::memory_order_relaxed);
  end_.store(loop.end, std::memory_order_release);
  // A worker that is falling asleep just now may miss this loop. That costs time, but the others
  // take its share, and the next loop wakes it.
  if (state_.load(std::memory_order_relaxed) == State::SomeAsleep) {
    state_ = State::Awake;
    state_.notify_all();
  }

  const auto isFinished = [&] {
    uint64_t finished = 0;
    for (const Share& share : shares_)
      finished += share.finished.load(std::memory_order_acquire);
    return finished == loop.end;
  };
  drain(loop, 0, 0);
  helpUnless(loop, 0, isFinished);
  for (Backoff backoff; !isFinished();)
    backoff.pause();
  busy_.store(false, std::memory_order_release);
}

bool ThreadPool::drain(Tasks tasks, int owner, int worker) {
  const auto startOf = [&](uint64_t share) {
    return tasks.begin + (share * (tasks.end - tasks.begin) + threads - 1) / threads;
  };
  const uint64_t first = startOf(owner);
  const uint64_t end = startOf(owner + 1);
  if (first == end)
    return false;
  std::atomic<uint64_t>& next = shares_[owner].next;
  uint64_t count = 0;
  for (uint64_t seen = next.load(std::memory_order_relaxed); seen < end;) {
    const uint64_t task = std::max(seen, first);
    if (next.compare_exchange_weak(seen, task + 1, std::memory_order_relaxed)) {
      function_(argument_, task - tasks.begin, worker);
      ++count;
      seen = task + 1;
    }
  }
  if (count > 0)
    shares_[worker].finished.fetch_add(count, std::memory_order_release);
  return count > 0;
}

void ThreadPool::helpUnless(Tasks tasks, int worker, const auto& isOver) {
  Backoff backoff;
  for (int i = 0; i < kPausesBeforeHelping; ++i, backoff.pause())
    if (isOver())
      return;
  for (int distance = 1; distance < threads && !isOver(); ++distance)
    drain(tasks, (worker + distance) % threads, worker);
}

void ThreadPool::serve() {
  const int worker = ++lastWorker_;
  for (Tasks tasks; awaitTasks(tasks.end);) {
    tasks.end = end_.load(std::memory_order_acquire);
    tasks.begin = begin_.load(std::memory_order_relaxed);
    // A beginning that is not before the end belongs to a later loop.
    if (tasks.begin < tasks.end && drain(tasks, worker, worker))
      helpUnless(tasks, worker, [&] { return end_.load(std::memory_order_relaxed) != tasks.end; });
  }
}

bool ThreadPool::awaitTasks(uint64_t seen) {
  for (Backoff backoff; end_.load(std::memory_order_relaxed) == seen; backoff.pause()) {
    State state = state_.load(std::memory_order_relaxed);
    if (state == State::Stopping)
      return false;
    if (backoff.shouldSleep() && state_.compare_exchange_strong(state, State::SomeAsleep)) {
      if (end_.load() == seen)
        state_.wait(State::SomeAsleep);
      break;
    }
  }
  return true;
}

void ThreadPool::startWorkers() {
  workers_.reserve(threads - 1);
  // Workers inherit this mask, so signals meant for the application reach its own threads.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);

  const auto entry = [](void* pool) -> void* {
    static_cast<ThreadPool*>(pool)->serve();
    return nullptr;
  };
  int error = 0;
  for (int worker = 1; worker < threads && error == 0; ++worker) {
    pthread_t thread{};
    error = pthread_create(&thread, nullptr, entry, this);
    if (error == 0)
      workers_.push_back(thread);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (error != 0) {
    stopWorkers();
    raise(NNC_ERROR_SYSTEM, "cannot start ", threads, " threads: ", std::strerror(error));
  }
}

void ThreadPool::stopWorkers() {
  state_ = State::Stopping;
  state_.notify_all();
  for (pthread_t worker : workers_)
    pthread_join(worker, nullptr);
}

} // namespace nnc::runtime
