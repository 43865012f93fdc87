#pragma once

#include "loops/kernel.h"
#include "loops/program.h"
#include "schedule/schedule.h"

namespace nnc::loops {

/// How a CPU's threads run a call.
struct Threading {
  /// What the call's kernel and the phases were lowered from.
  Schedule schedule;
  /// One for each of the schedule's nests for many threads. Their buffers are first the shared
  /// stages, and then those of the call.
  std::vector<Kernel> phases;
  /// The bytes of each stage that all threads compute together. These lie at the start of the
  /// pool's scratch, and each thread's own follows them.
  std::vector<int64_t> sharedStages;

  /// What each thread of the smallest pool that runs the phases gives up for the shared stages.
  int64_t sharedBytesPerThread() const;
  /// What the phases need for each thread.
  int64_t scratchBytes() const;
};

/// Prints the schedule of each of a program's kernels.
void printSchedules(std::ostream& out, const Program& program);

} // namespace nnc::loops
