#include "driver/timing_pool.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

/// To start a loop on all threads and to wait for its end.
constexpr double kBarrierMicroseconds = 2;

} // namespace

TimingPool::TimingPool(const nnc_pool& inner, int simulatedThreads)
    : inner_(inner), outer_{simulatedThreads > 0 ? simulatedThreads : inner.threads, this},
      simulates_(simulatedThreads > 0) {
  outer_.parallel_for = [](void* pool, size_t tasks, nnc_task_fn task, void* argument) {
    static_cast<TimingPool*>(pool)->run(tasks, task, argument);
  };
}

void TimingPool::start() {
  callTimes_.clear();
  saved_ = endOfLastCall_ = 0;
  start_ = std::chrono::steady_clock::now();
}

double TimingPool::elapsed() const {
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start_;
  return time.count() - saved_;
}

void TimingPool::run(size_t tasks, nnc_task_fn task, void* argument) {
  if (tasks == 0) {
    const double before = std::exchange(endOfLastCall_, elapsed());
    callTimes_.push_back(endOfLastCall_ - before);
  } else if (simulates_) {
    dealOut(tasks, task, argument);
  } else {
    inner_.parallel_for(inner_.context, tasks, task, argument);
  }
}

void TimingPool::dealOut(size_t tasks, nnc_task_fn task, void* argument) {
  std::vector<double> busy(outer_.threads);
  const double begin = elapsed();
  for (size_t number = 0; number < tasks; ++number) {
    const double before = elapsed();
    task(argument, number, 0);
    const double time = elapsed() - before;
    *std::ranges::min_element(busy) += time;
  }
  saved_ += elapsed() - begin - std::ranges::max(busy) - (tasks > 1 ? kBarrierMicroseconds : 0);
}

} // namespace nnc
