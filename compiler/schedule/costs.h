#pragma once

#include <cstdint>

/// The figures that the CPU's scheduler weighs choices with. Those that differ much between CPUs
/// are in Target.
namespace nnc::cost {

// One step of a product's reduction.

inline constexpr double kMultiplyAddsPerCycle = 2;
inline constexpr double kLoadsPerCycle = 2;
/// What a stream of panels gets from L2, with the rows and the next panel on the same path.
inline constexpr double kLevel2BytesPerCycle = 24;
/// Even when another limit binds, each load and the loop itself take issue slots.
inline constexpr double kCyclesPerLoad = 0.06;
inline constexpr double kCyclesPerStep = 0.25;
/// A last panel that is short is padded in memory, and leaves threads with unequal shares.
inline constexpr double kShortPanelFactor = 1.4;
/// A tile narrower than its panel uses only a part of the cache lines that the hardware fetches.
inline constexpr double kPartOfPanelFactor = 1.2;
/// Without a broadcast to share, a multiply-add waits for two loads.
inline constexpr double kUnsharedLoadFactor = 2;
/// Queueing an input unless it is zero, and the branch that is mispredicted for every fourth.
inline constexpr double kZeroTestCycles = 12;

// Vectors, in instructions.

/// Combining the lanes of an accumulator.
inline constexpr double kAcrossLanes = 8;
/// The same in multiply-adds, which have more ports than the shuffles in it.
inline constexpr double kAcrossLanesInMultiplyAdds = 1.5 * kAcrossLanes;
// A gather loads its lanes one by one. This is for each lane that is:
/// so near the next that they share cache lines,
inline constexpr double kNearLane = 1;
inline constexpr int64_t kNearLaneStride = 4;
/// further away,
inline constexpr double kFarLane = 1.25;
/// or at a distance known only at run time, so that it needs an address worked out.
inline constexpr double kIrregularLane = 4;
/// So many long chains of dependent instructions, as for `exp`, keep a core busy.
inline constexpr int64_t kChainsTogether = 4;

// Tiles and blocks.

inline constexpr double kCyclesPerInstruction = 0.5;
/// Clearing a register tile, finding its rows and storing it, in steps of its reduction.
inline constexpr double kTileOverheadSteps = 6;
/// Working out where a block lies takes a few divisions.
inline constexpr double kBlockCycles = 50;
/// Enough instructions to hide that.
inline constexpr int64_t kBlockInstructions = 4096;
/// The rows, for each lane of a vector, that must pass over a panel to hide its way from L3.
inline constexpr int64_t kRowsForEachLane = 8;
/// The panels that must pass over the rows, where those come from L3 for each block.
inline constexpr int64_t kPanelsInBlock = 4;

// Several threads. The figures are those of a server, whose cores are far from each other.

/// The pool that a kernel's second schedule is made for.
inline constexpr int64_t kManyThreads = 16;
/// Starting a loop on all threads, their first cache misses, and waiting for the last of them.
inline constexpr double kBarrierCycles = 5000;
/// A program with less arithmetic than this, in scalar operations, lives in one core's caches.
inline constexpr int64_t kSmallProgramOperations = 1'000'000;
/// There, sharing a kernel also moves its data away from the caller, who runs the next one alone.
inline constexpr double kLeastSharedCyclesIfSmall = 24000;
/// Elsewhere the data is spread over the cores already, and one alone would have to fetch it all.
inline constexpr double kLeastSharedCycles = 2500;
/// A task repays claiming it, and the misses at its start.
inline constexpr double kLeastTaskCycles = 1000;
/// What a core gets from L3 or from another core's L2.
inline constexpr double kSharedBytesPerCycle = 6;
/// What one thread alone gets, with much of its data still in its L2.
inline constexpr double kOwnBytesPerCycle = 16;
/// Threads do not run evenly, and the others wait for this part of the slowest one's last block.
inline constexpr double kStragglerShare = 0.25;
/// A second schedule takes code and compile time, and the estimates are rough.
inline constexpr double kLeastGainOfSecondSchedule = 1.05;

// Stages that share a kernel.

/// Calling a kernel, and entering its loops.
inline constexpr double kCallCycles = 100;
/// What loads get from L2 without waiting for it.
inline constexpr double kCachedBytesPerCycle = 48;
/// Panels that come from L3 again are prefetched, which hides about half of their time.
inline constexpr double kPrefetchedBytesPerCycle = 32;
/// With a piece of a row that is shorter than this, the hardware fetches the rest.
inline constexpr int64_t kFetchedRunFloats = 64;
/// The busiest thread's share of a kernel that is cut for many threads, over the average.
inline constexpr double kUnevenShares = 1.08;
/// What one thread may lose so that many gain.
inline constexpr double kMostLossOfOneThread = 1.02;
/// A product has much code, which layers of one shape can share only if their kernels are equal.
inline constexpr double kLeastGainBesideProduct = 500;
/// What one thread must gain before a product with packed weights shares its kernel.
inline constexpr double kLeastGainBesideWeights = 1.02;

} // namespace nnc::cost
