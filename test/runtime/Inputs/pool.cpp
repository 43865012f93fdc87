// Exercises the thread pool, and prints a line for each property that holds.

#include "runtime/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using nnc::runtime::ThreadPool;

namespace {

constexpr int kThreads = 4;
/// In seconds. A deadlock must fail, not hang.
constexpr unsigned kTimeLimit = 120;

/// ThreadSanitizer cannot start threads in the child of a fork.
#ifdef __SANITIZE_THREAD__
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

void require(bool holds, const char* property) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", property);
  std::fflush(stdout);
}

template <typename Task>
void parallelFor(const nnc_pool& pool, size_t tasks, Task task) {
  const nnc_task_fn call = [](void* argument, size_t index, int worker) {
    (*static_cast<Task*>(argument))(index, worker);
  };
  pool.parallel_for(pool.context, tasks, call, &task);
}

/// The counters are plain, so that ThreadSanitizer sees any lack of ordering between a task and the
/// caller, or between two tasks that are given the same worker.
bool runsEachTaskOnce(const nnc_pool& pool, size_t loops) {
  for (size_t loop = 0; loop < loops; ++loop) {
    const size_t tasks = loop % 67;
    std::vector<int> runs(tasks);
    std::vector<size_t> byWorker(pool.threads);
    parallelFor(pool, tasks, [&](size_t task, int worker) {
      ++runs.at(task);
      ++byWorker.at(worker);
    });
    if (std::ranges::any_of(runs, [](int count) { return count != 1; }))
      return false;
  }
  return true;
}

/// Holds each task until all have started, which they can only do on different threads.
bool allThreadsTakePart(const nnc_pool& pool) {
  std::atomic<int> started = 0;
  std::atomic<bool> met = true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  parallelFor(pool, pool.threads, [&](size_t, int) {
    for (++started; started < pool.threads && met; std::this_thread::yield())
      if (std::chrono::steady_clock::now() > deadline)
        met = false;
  });
  return met;
}

/// A worker may miss a loop that starts just as it falls asleep, so there are a few tries.
bool wakesWorkers(const nnc_pool& pool) {
  for (int attempt = 0; attempt < 5; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (allThreadsTakePart(pool))
      return true;
  }
  return false;
}

/// The caller's first task outlasts all others, so the rest of its share must be stolen.
bool stealsFromBlockedThread(const nnc_pool& pool) {
  constexpr size_t kTasks = 100;
  std::atomic<size_t> done = 0;
  parallelFor(pool, kTasks, [&](size_t task, int) {
    while (task == 0 && done < kTasks - 1)
      std::this_thread::yield();
    ++done;
  });
  return done == kTasks;
}

template <typename Check>
bool holdsOnThreeThreads(Check check) {
  std::atomic<int> successes = 0;
  {
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers)
      caller = std::jthread([&] { successes += check() ? 1 : 0; });
  }
  return successes == 3;
}

bool allowsNestedLoops(const nnc_pool& pool) {
  std::atomic<size_t> sum = 0;
  parallelFor(pool, 10, [&](size_t outer, int) {
    parallelFor(pool, 10, [&](size_t inner, int) { sum += 10 * outer + inner; });
  });
  return sum == 4950;
}

/// The child uses and destroys the pool that it inherits, and then makes its own.
bool survivesFork(std::unique_ptr<ThreadPool>& pool) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kTimeLimit);
    const bool works = runsEachTaskOnce(*pool, 200);
    pool.reset();
    _exit(works && (kSanitized || wakesWorkers(ThreadPool(kThreads))) ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0 && runsEachTaskOnce(*pool, 200);
}

/// The child inherits a loop that will never end, since its threads are not there.
bool survivesForkDuringLoop(std::unique_ptr<ThreadPool>& pool) {
  std::atomic<bool> started = false;
  std::atomic<bool> forked = false;
  const std::jthread caller([&, &shared = *pool] {
    parallelFor(shared, 100, [&](size_t, int) {
      started = true;
      started.notify_one();
      forked.wait(false);
    });
  });
  started.wait(false);
  const bool survives = survivesFork(pool);
  forked = true;
  forked.notify_all();
  return survives;
}

/// Each pool stops at another moment: as its workers start, spin, fall asleep or sleep.
bool poolsComeAndGo() {
  for (int i = 0; i < 50; ++i) {
    const ThreadPool brief(kThreads);
    if (!runsEachTaskOnce(brief, i % 5))
      return false;
    std::this_thread::sleep_for(std::chrono::microseconds(40 * i));
  }
  return true;
}

} // namespace

int main() {
  alarm(kTimeLimit);
  auto pool = std::make_unique<ThreadPool>(kThreads);
  require(runsEachTaskOnce(*pool, 5000), "each task runs once");
  require(runsEachTaskOnce(ThreadPool(1), 100), "one thread is enough");
  require(wakesWorkers(*pool), "sleeping workers wake");
  require(stealsFromBlockedThread(*pool), "tasks are stolen");
  require(holdsOnThreeThreads([&] { return runsEachTaskOnce(*pool, 1000); }),
          "callers share the pool");
  require(holdsOnThreeThreads([&] { return allowsNestedLoops(*pool); }), "loops nest");
  require(survivesFork(pool), "the pool survives fork");
  require(survivesForkDuringLoop(pool), "the pool survives fork during a loop");
  require(holdsOnThreeThreads(poolsComeAndGo), "pools stop at any moment");
}
