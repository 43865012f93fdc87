#pragma once

#include "graph/dtype.h"

namespace nnc {

/// What the operands of products are rounded to. Sums are always float32.
enum class Precision { F32, TF32, BF16 };

/// A row of a target's table of instructions: it multiplies `rows x terms` by `terms x columns`
/// elements, and adds the result to 32-bit sums. On a CPU this describes one lane of a vector.
struct MatrixInstruction {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t terms = 1;
  /// What it takes its operands as. Of an F32, tensor cores take the leading bits.
  DType left = DType::F32;
  DType right = DType::F32;
  /// Its products in a cycle, over those of the CPU's float32 multiply-add.
  double speedup = 1;
  /// If not 0, it is exact only while no element on the right is further from zero than this.
  int64_t largestRight = 0;

  /// Signed bytes are widened as they are loaded, which costs nothing that can be measured.
  bool takes(DType first, DType second) const {
    return first == left && (second == right || (second == DType::I8 && right == DType::I16));
  }
};

} // namespace nnc
