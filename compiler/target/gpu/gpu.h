#pragma once

#include "target/matrix_instruction.h"

#include <cstdint>
#include <numeric>

namespace nnc {

/// What the scheduler knows about a GPU. The limits hold from Ampere on, so any schedule runs on
/// all such GPUs; the counts are an H100's.
struct Gpu {
  static constexpr int64_t kWarpSize = 32;
  /// Floats in the widest load, store or copy.
  static constexpr int64_t kWidestAccess = 4;
  static constexpr int64_t kSharedBytesPerBlock = 99 << 10;

  /// The most floats in one access, such that none crosses the end of `extent` of them.
  static int64_t widestRunIn(int64_t extent) { return std::gcd(extent, kWidestAccess); }

  Precision precision = Precision::F32;

  int64_t multiprocessors = 132;
  int64_t sharedBytesPerMultiprocessor = 227 << 10;
  int64_t registersPerMultiprocessor = 64 << 10;
  /// Each issues the instructions of some warps, and has a tensor core.
  int64_t schedulersPerMultiprocessor = 4;

  MatrixInstruction matrixInstruction() const {
    return precision == Precision::BF16 ? MatrixInstruction{16, 8, 16, DType::BF16, DType::BF16}
                                        : MatrixInstruction{16, 8, 8};
  }
};

} // namespace nnc
