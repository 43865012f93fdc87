#pragma once

#include <nnc/abi.h>

#include <chrono>
#include <vector>

namespace nnc {

/// Wraps a pool, and keeps the time of the code that runs on it. A loop of no tasks marks the end
/// of a call (see EmitOptions::poolSeesEveryCall).
///
/// It can also stand in for a pool of more threads than the machine has. It then runs each task
/// itself, deals the tasks' times out to imaginary threads, and counts a loop as the busiest one's
/// time plus a barrier. That shows how evenly work is cut, but knows nothing of memory bandwidth or
/// of data moving between caches.
class TimingPool {
public:
  /// `simulatedThreads` is 0 to run the loops on `inner`.
  TimingPool(const nnc_pool& inner, int simulatedThreads);
  TimingPool(const TimingPool&) = delete;
  TimingPool& operator=(const TimingPool&) = delete;

  const nnc_pool* get() const { return &outer_; }

  void start();
  // In microseconds, since the start.
  double elapsed() const;
  const std::vector<double>& callTimes() const { return callTimes_; }

private:
  void run(size_t tasks, nnc_task_fn task, void* argument);
  void dealOut(size_t tasks, nnc_task_fn task, void* argument);

  nnc_pool inner_;
  nnc_pool outer_;
  bool simulates_;
  std::chrono::steady_clock::time_point start_;
  /// The time that the imaginary threads would have saved.
  double saved_ = 0;
  double endOfLastCall_ = 0;
  std::vector<double> callTimes_;
};

} // namespace nnc
