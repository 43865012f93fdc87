#include "quantizer/gain.h"

namespace nnc {
namespace {

/// A shorter sum saves less than converting and scaling its result costs.
constexpr int64_t kFewestTerms = 16;
/// Each quantised activation must serve about a vector of results. In a depthwise layer it serves
/// one.
constexpr int64_t kFewestColumns = 16;

} // namespace

bool gainsFromInt8(Value product, size_t weights) {
  Extent columns = 1;
  for (size_t axis = 0; axis < product->rank(); ++axis)
    if (dependsOn(product->maps[weights], axis) && !dependsOn(product->maps[1 - weights], axis))
      columns = columns * product->shape[axis];
  return isAlwaysAtMost(kFewestColumns, columns) &&
         isAlwaysAtMost(kFewestTerms, productOf(product->reduction));
}

} // namespace nnc
