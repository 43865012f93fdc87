#pragma once

#include <nnc/abi.h>

#include <atomic>
#include <pthread.h>
#include <sys/types.h>
#include <vector>

namespace nnc::runtime {

/// A pool for parallel loops that may last only microseconds.
///
/// Each thread gets a contiguous share of the tasks, so that from one loop to the next it tends to
/// find its rows in its own cache. If the loop goes on for a while after that, it helps with the
/// other shares. The caller is worker 0, and waits only for tasks that have started, never for a
/// thread. So a loop completes even if no other worker runs at all, as in the child of a fork.
///
/// What costs time is moving cache lines between cores. So one line announces a loop to all, and
/// until it has to help, a thread writes only to lines of its own.
///
/// The workers serve one loop at a time. A caller that finds them busy runs its tasks itself.
class ThreadPool : public nnc_pool {
public:
  static constexpr int kMaxThreads = 1024;

  explicit ThreadPool(int threadCount);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

private:
  /// Two cache lines, because CPUs prefetch them in pairs.
  static constexpr size_t kApart = 128;

  /// The tasks of one loop. Their numbers go on from one loop to the next, so a thread that is late
  /// cannot take a task of a new loop for one of an old.
  struct Tasks {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  struct Share {
    /// The tasks of this share that have a lower number have been started.
    alignas(kApart) std::atomic<uint64_t> next = 0;
    /// How many tasks its worker has finished, of any share and over all loops.
    alignas(kApart) std::atomic<uint64_t> finished = 0;
  };

  enum class State { Awake, SomeAsleep, Stopping };

  void run(size_t tasks, nnc_task_fn function, void* argument);
  /// Runs what is left of the share of `owner`, and returns whether there was anything.
  bool drain(Tasks tasks, int owner, int worker);
  /// Runs what is left of the other shares, unless `isOver` holds within a moment.
  void helpUnless(Tasks tasks, int worker, const auto& isOver);
  void serve();
  /// Waits for tasks numbered from `seen` on. Returns false when the pool stops.
  bool awaitTasks(uint64_t seen);
  void startWorkers();
  void stopWorkers();

  std::vector<Share> shares_;
  std::vector<pthread_t> workers_;
  pid_t process_;
  std::atomic<int> lastWorker_ = 0;
  std::atomic<State> state_ = State::Awake;

  // The current loop, in the one cache line that workers spin on.
  alignas(kApart) std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> begin_ = 0;
  /// Read only by a thread that has claimed a task, which keeps the loop from ending.
  nnc_task_fn function_ = nullptr;
  void* argument_ = nullptr;

  alignas(kApart) std::atomic<bool> busy_ = false;
};

} // namespace nnc::runtime
