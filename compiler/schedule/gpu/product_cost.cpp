#include "schedule/gpu/product_cost.h"

#include "support/arithmetic.h"

#include <algorithm>

namespace nnc::gpu {
namespace {

constexpr int64_t kMostRegisters = 255;
/// For addresses, and for sums on their way out of a tensor core.
constexpr int64_t kOtherRegisters = 56;

// In cycles. They were fitted to the times of 4,000 schedules on an H100, and err by about 5%.

// What a warp takes from its scheduler.
constexpr double kPerMatrixInstruction = 4.5;
/// Loading an element from shared memory into each lane, and rounding it.
constexpr double kPerOperand = 3.4;
/// What splitting it for float32 adds.
constexpr double kPerSplit = 1.1;
constexpr double kPerResult = 21;
// What it waits for in each step, which only other blocks on its multiprocessor can hide.
constexpr double kWaitPerMatrixInstruction = 3.3;
constexpr double kWaitAtBarrier = 180;
constexpr double kWaitForCopies = 370;

constexpr double kPerCopiedFloat = 0.03;
constexpr double kFinishingKernel = 2150;
constexpr double kPerFloatOfParts = 0.0018;

double real(int64_t count) {
  return static_cast<double>(count);
}

int64_t registersPerThread(const ProductSchedule& schedule, bool splits) {
  const int64_t sums = schedule.rows.perWarp * schedule.columns.perWarp;
  const int64_t operands = (schedule.rows.perWarp + schedule.columns.perWarp) *
                           ProductSchedule::kSlice * (splits ? 2 : 1);
  return (sums + operands) / Gpu::kWarpSize + kOtherRegisters;
}

/// What one block costs its multiprocessor.
struct BlockCycles {
  BlockCycles(const ProductSchedule& schedule, bool splits, const Gpu& gpu) {
    const MatrixInstruction instruction = gpu.matrixInstruction();
    const int64_t terms = schedule.slicesPerWarp * ProductSchedule::kSlice;
    const int64_t rows = schedule.rows.perWarp;
    const int64_t columns = schedule.columns.perWarp;
    const double instructions = real((splits ? 3 : 1) * rows * columns * terms) /
                                real(instruction.rows * instruction.columns * instruction.terms);
    const double operands = real((rows + columns) * terms) / Gpu::kWarpSize;
    const double step =
        instructions * kPerMatrixInstruction + operands * (kPerOperand + (splits ? kPerSplit : 0));
    const double results =
        real(schedule.rows.tile() * schedule.columns.tile()) / real(schedule.threads());
    const double warpsPerScheduler =
        real(schedule.threads()) / real(Gpu::kWarpSize * gpu.schedulersPerMultiprocessor);
    const double steps = real(schedule.steps());
    busy = warpsPerScheduler * (steps * step + results * kPerResult) +
           steps * real(schedule.floatsPerStage()) * kPerCopiedFloat;
    waiting = steps * std::max(instructions * kWaitPerMatrixInstruction + kWaitAtBarrier,
                               kWaitForCopies / real(schedule.stages - 1));
  }

  double busy;
  double waiting;
};

} // namespace

std::optional<double> estimateCycles(const ProductSchedule& schedule, const Gpu& gpu) {
  const bool splits = gpu.precision == Precision::F32;
  const int64_t registers = registersPerThread(schedule, splits);
  if (registers > kMostRegisters || schedule.sharedBytes() > Gpu::kSharedBytesPerBlock)
    return std::nullopt;
  const int64_t blocks = ceilDiv(elementCount(schedule.blocks()), gpu.multiprocessors);
  const int64_t atOnce =
      std::min({blocks, gpu.sharedBytesPerMultiprocessor / schedule.sharedBytes(),
                gpu.registersPerMultiprocessor / (registers * schedule.threads())});
  // A last round that is not full is shorter than the others, but not in proportion.
  const double rounds = (real(ceilDiv(blocks, atOnce)) + real(blocks) / real(atOnce)) / 2;
  const BlockCycles block(schedule, splits, gpu);
  const double cycles = real(blocks) * block.busy + rounds * block.waiting;
  if (schedule.parts == 1)
    return cycles;
  const ProductSchedule::Size& size = schedule.size;
  return cycles + kFinishingKernel +
         real(schedule.parts * size.groups * size.rows * size.columns) * kPerFloatOfParts;
}

} // namespace nnc::gpu
