#pragma once

#include "graph/graph.h"
#include "target/target.h"

namespace nnc {

/// How a product is fed to tile registers, such as AMX's. A register tile of the stage is then two
/// by two of them: twice `rows`, by two vectors.
struct MatrixTiles {
  static constexpr int64_t kSide = 2;

  /// So many neighbouring rows of the first operand lie `rowStride` elements apart.
  int64_t rows = 1;
  int64_t rowStride = 0;
  /// One instruction takes so many steps of the innermost reduction loop.
  int64_t steps = 1;

  bool operator==(const MatrixTiles&) const = default;
};

/// Whether the target has tiles for the product, and its sums are long enough to repay them.
bool gainsFromMatrixTiles(Value product, const Target& target);

/// Empty unless all of the stage can be computed that way, as its operands lie in memory.
std::optional<MatrixTiles> matrixTilesFor(Value stage, const Target& target);

} // namespace nnc
