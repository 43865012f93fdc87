#pragma once

#include <cstdint>

/// The figures that the scheduler weighs choices with. Those that differ much between CPUs are in
/// Target.
namespace nnc::cost {

// One core.

inline constexpr double kCyclesPerInstruction = 0.5;
/// Clearing a register tile, finding its rows and storing it, in steps of its reduction.
inline constexpr double kTileOverheadSteps = 6;
/// Queueing an input unless it is zero, and the branch that is mispredicted for every fourth.
inline constexpr double kZeroTestCycles = 12;
/// Working out where a block lies takes a few divisions.
inline constexpr double kBlockCycles = 50;

// Several cores.

/// The pool that a kernel's second schedule is made for.
inline constexpr int64_t kManyThreads = 16;
/// Starting a loop on all threads, their first cache misses, and waiting for the last of them.
inline constexpr double kBarrierCycles = 5000;
/// Work below this stays with the caller. It is several barriers, because sharing a kernel also
/// moves its data out of the cache of a caller that may run the next one alone.
inline constexpr double kLeastSharedCycles = 24000;
/// A task repays claiming it, and the misses at its start.
inline constexpr double kLeastTaskCycles = 1500;
/// What a core gets from L3 or from another core's L2, on a server where both are far away.
inline constexpr double kSharedBytesPerCycle = 8;
/// What one thread alone gets: about half of its data is still in its L2.
inline constexpr double kOwnBytesPerCycle = 16;
/// Threads do not run evenly, and the others wait for this part of the slowest one's last block.
inline constexpr double kStragglerShare = 0.125;
/// A second schedule takes code and compile time, and the estimates are rough.
inline constexpr double kLeastGainOfSecondSchedule = 1.08;

} // namespace nnc::cost
