#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Cuts a long sum with few results into parts that threads can share, and adds those up. The parts
/// depend on the shapes alone, so the number of threads changes no bit.
///
/// A sum over the batch is cut into samples, each of which is then read while it is in cache. One
/// vector times large weights is cut into runs of whole rows, which memory delivers fastest.
Graph splitSums(const Graph& graph, const PassContext& context);

/// For a reduction over the batch: the same for each sample apart, with the batch as a first axis.
Value perSample(Value reduction);

/// Adds up the samples, and drops the batch axis.
Value sumOfSamples(Value x);

} // namespace nnc
