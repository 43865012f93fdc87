#pragma once

#include <cstdint>
#include <numeric>

namespace nnc {

/// What the operands of products are rounded to. Sums are always float32.
enum class Precision { F32, TF32, BF16 };

/// An instruction with which a warp multiplies `rows x terms` by `terms x columns` elements.
struct MatrixInstruction {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t terms = 1;
  /// What it takes its operands as.
  Precision operands = Precision::F32;
};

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
    return precision == Precision::BF16 ? MatrixInstruction{16, 8, 16, Precision::BF16}
                                        : MatrixInstruction{16, 8, 8, Precision::TF32};
  }
};

} // namespace nnc
