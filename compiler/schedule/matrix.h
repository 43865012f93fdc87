#pragma once

#include "graph/graph.h"
#include "schedule/register_tile.h"

namespace nnc {

/// The axes of a contraction's result, by their part in a batch of matrix products.
struct MatrixAxes {
  /// Those that the second operand does not depend on, outermost in memory first.
  Axes rows;
  /// The one along which the second operand is packed into panels.
  size_t columns = 0;
  /// The others: one product for each of their indices.
  Axes groups;
};

/// Empty unless `node` is a contraction that broadcasts its first operand over the panels of its
/// second.
std::optional<MatrixAxes> matrixAxesOf(Value node);

/// How many terms of a sum one instruction takes. If several, they are the product's last variable.
int64_t termsAtOnce(Value product);

/// The product that a stage with this anchor computes for a region of those extents.
MatrixShape matrixOf(Value stage, Value product, const MatrixAxes& axes, const Dims& extents);

/// The bytes of the first operand that one more row of the product needs, over all groups.
int64_t bytesPerRow(Value product, const MatrixAxes& axes);

/// How much of a Scratch product is computed at a time: its shape with fewer rows.
Dims stripOf(Value product, const MatrixAxes& axes, const Target& target);

/// The same for a Scratch stage that overlapping windows read: whole rows of one sample.
Dims bandOf(Value stage, const MatrixAxes& axes, const Target& target);

/// The rows of a matrix product, and the strips that it would be computed in.
int64_t rowCountOf(Value product);
int64_t stripCountOf(Value product, const Target& target);

/// Whether a contraction takes vectors from both its operands, as a depthwise convolution does.
bool loadsTwoVectors(Value product);

/// The width of the best register tile, which has `window` sums for each of its results.
int64_t bestPanelWidth(Value product, int64_t window, const Target& target);

/// A product with one row and large weights waits for memory. With panels of this width it can skip
/// the weights of inputs that are zero, as a ReLU leaves many. The weights must be finite.
std::optional<int64_t> panelForSkipping(Value product, const Target& target);

/// Whether the product was given such panels.
bool skipsZeros(Value product);

/// The columns that a register tile covers: whole panels, or a part of one.
int64_t tileWidthOf(Value product, const MatrixShape& matrix, const Target& target);

} // namespace nnc
