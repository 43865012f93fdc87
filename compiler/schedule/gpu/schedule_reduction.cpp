#include "schedule/gpu/schedule_reduction.h"

#include "schedule/gpu/strides.h"
#include "schedule/stage.h"

#include <algorithm>
#include <bit>

namespace nnc::gpu {
namespace {

constexpr int64_t kBlockThreads = 256;
/// A larger block is worth its longer tree if it spares the kernel that adds up parts.
constexpr int64_t kLargestBlock = 1024;
/// This many threads on each multiprocessor keep the memory busy.
constexpr int64_t kThreadsToFill = 1024;
/// Loads that a thread has in flight. Fewer terms than this are not worth another thread.
constexpr int64_t kRunsInFlight = 8;
/// Up to this many terms are unrolled whole: a 5x5 window.
constexpr int64_t kLongestUnrolled = 25;
/// A thread takes this many runs in about the time that a second kernel would cost.
constexpr int64_t kRunsWorthAKernel = 32;
/// Threads that follow results read at least one sector of memory together.
constexpr int64_t kSectorFloats = 8;

struct Work {
  int64_t results = 1;
  int64_t terms = 1;
  /// The extents of the innermost variables that move at all.
  int64_t innerResults = 1;
  int64_t innerTerms = 1;
  bool termsAreAdjacent = false;
};

int64_t powerOfTwoAbove(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

/// One that varies counts as 1, as no run may cross its end.
int64_t innermostExtent(const Axes& variables, const Shape& domain) {
  const auto inner = std::ranges::find_if(variables.rbegin(), variables.rend(),
                                          [&](size_t variable) { return domain[variable] != 1; });
  return inner == variables.rend() || !domain[*inner].isFixed() ? 1 : domain[*inner].fixed();
}

ReductionSchedule spread(const Work& work, bool mayCut, const Gpu& gpu) {
  const int64_t wantedThreads = gpu.multiprocessors * kThreadsToFill;
  ReductionSchedule schedule;
  schedule.threadsFollowTerms = work.termsAreAdjacent && work.terms > kLongestUnrolled;
  if (schedule.threadsFollowTerms)
    schedule.termsPerRun = Gpu::widestRunIn(work.innerTerms);
  else if (work.results * std::max<int64_t>(work.terms / kRunsInFlight, 1) >= wantedThreads / 2)
    schedule.resultsPerThread = Gpu::widestRunIn(work.innerResults);
  const int64_t tasks = work.results / schedule.resultsPerThread;
  const int64_t runs = work.terms / schedule.termsPerRun;

  // How many threads share each sum.
  int64_t sharers = 1;
  if (work.terms > kLongestUnrolled)
    sharers = std::min(ceilDiv(wantedThreads, tasks), ceilDiv(runs, kRunsInFlight));
  if (schedule.threadsFollowTerms)
    sharers = std::max(sharers, std::min(runs, Gpu::kWarpSize));
  sharers = std::max(sharers, ceilDiv(work.terms, kLongestSum));

  const int64_t fewestResultThreads =
      schedule.threadsFollowTerms
          ? 1
          : std::min(powerOfTwoAbove(tasks), kSectorFloats / schedule.resultsPerThread);
  const int64_t mostInOneBlock = kLargestBlock / fewestResultThreads;
  if (!mayCut || runs <= mostInOneBlock * kRunsWorthAKernel / 2) {
    schedule.termThreads = std::min(powerOfTwoAbove(sharers), mostInOneBlock);
    schedule.resultThreads = std::max(fewestResultThreads, kBlockThreads / schedule.termThreads);
  } else {
    schedule.resultThreads =
        schedule.threadsFollowTerms ? 1 : std::min(powerOfTwoAbove(tasks), Gpu::kWarpSize);
    schedule.termThreads = kBlockThreads / schedule.resultThreads;
    schedule.parts = ceilDiv(sharers, schedule.termThreads);
  }
  schedule.resultThreads = std::min(schedule.resultThreads, powerOfTwoAbove(tasks));

  const int64_t ownRuns = ceilDiv(runs, schedule.termThreads * schedule.parts);
  schedule.runsPerIteration =
      work.terms <= kLongestUnrolled ? ownRuns : evenPiece(ownRuns, kRunsInFlight);
  return schedule;
}

Work workOn(Value root, const Axes& results) {
  return {.results = elementCount(plannedShape(root)),
          .innerResults = innermostExtent(results, root->shape)};
}

} // namespace

ReductionSchedule scheduleReduction(Value root, const Axes& results, const Gpu& gpu) {
  Work work = workOn(root, results);
  Axes terms;
  if (const Value anchor = anchorOf(root)) {
    const Dims strides = mainStrides(anchor);
    terms = outermostFirst(termVariablesOf(anchor), strides, anchor->domain());
    work.terms = elementCount(plannedReduction(anchor));
    work.innerTerms = innermostExtent(terms, anchor->domain());
    work.termsAreAdjacent = work.innerTerms >= kSectorFloats && strides[terms.back()] == 1;
  }
  ReductionSchedule schedule = spread(work, true, gpu);
  schedule.results = results;
  schedule.terms = terms;
  return schedule;
}

ReductionSchedule scheduleFinish(Value root, const Axes& results, int64_t parts, const Gpu& gpu) {
  Work work = workOn(root, results);
  work.terms = parts;
  ReductionSchedule schedule = spread(work, false, gpu);
  schedule.results = results;
  return schedule;
}

} // namespace nnc::gpu
