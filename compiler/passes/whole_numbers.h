#pragma once

#include "graph/graph.h"
#include "target/matrix_instruction.h"

namespace nnc {

/// The least and greatest element of a tensor that is made from integers of at most 16 bits, and so
/// holds only small whole numbers, whatever its own type.
std::optional<Interval> wholeRangeOf(Value node);

int64_t magnitudeOf(Interval range);

/// Whether the instruction gives exact sums with this tensor on its right.
bool isExactWith(const MatrixInstruction& dot, Value right);

/// How far from zero a sum of a contraction of two such tensors can be.
std::optional<double> largestSumOf(Value product);

} // namespace nnc
