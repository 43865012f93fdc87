#pragma once

#include "graph/graph.h"

/// Polynomial features, of degrees 1 to `degree`, concatenated along axis 1.
namespace nnc {

/// The powers of each feature on its own.
Value powers(Value x, int64_t degree);

/// All products of features, in scikit-learn's order: a, b, aa, ab, bb, aaa, aab, ...
Value monomials(Value x, int64_t degree);

} // namespace nnc
