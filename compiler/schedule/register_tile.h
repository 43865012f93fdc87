#pragma once

#include "target/target.h"

#include <functional>

namespace nnc {

/// A contraction seen as a matrix product: scalars of one operand, a row each, are broadcast and
/// multiplied with vectors of the other's columns.
struct MatrixShape {
  int64_t rows = 1;
  int64_t columns = 1;
  /// Accumulators that each row needs for one vector: the window of a pool that is fused on.
  int64_t window = 1;
  /// The length of each sum, in instructions.
  int64_t terms = 1;
  /// For products on their way to the sums, and for what widens them or their operands.
  int64_t spareRegisters = 0;
};

/// The results that one pass over the reduction keeps in registers.
struct RegisterTile {
  int64_t rows = 1;
  int64_t vectors = 1;
  /// For the whole matrix and one step of the reduction.
  double cycles = 0;
};

/// `allows` may rule out widths, in columns, above one vector.
RegisterTile bestRegisterTile(const MatrixShape& matrix, const Target& target,
                              const std::function<bool(int64_t width)>& allows = {});

/// The same for a given number of vectors.
RegisterTile bestRegisterTile(const MatrixShape& matrix, int64_t vectors, const Target& target);

} // namespace nnc
