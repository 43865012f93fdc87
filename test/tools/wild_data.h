#pragma once

#include "graph/interpreter.h"
#include "runtime/random.h"

/// Data as instruments and cameras deliver it, unlike the noise that suits any algorithm.
namespace nnc::test {

enum class Wildness { Finite, Any };

/// `sources` with one kind of trouble in each input: outliers, a stretch of zeros or of a no-data
/// value, a large offset, or, unless the values must stay finite, infinities or NaN. Integers that
/// are not indices then take their whole range.
NamedElements withWildInputs(const Graph& model, const Sizes& sizes, NamedElements sources,
                             Wildness wildness, const runtime::Random& random);

/// The results `actual` of wild data, with the elements that this data should change put back to
/// what they are on tame data. The other two arguments are the right results.
NamedElements unaffectedPart(NamedElements actual, const NamedElements& onWild,
                             const NamedElements& onTame);

} // namespace nnc::test
