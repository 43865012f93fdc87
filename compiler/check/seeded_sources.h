#pragma once

#include "graph/interpreter.h"
#include "runtime/random.h"

/// Making up a call of a model.
namespace nnc {

/// Values for an input, label or parameter, chosen so that mistakes show: no bias is zero, and some
/// scales are negative. Each is exact in its type, and indices lie inside their tables.
Elements seededElements(Value source, const Sizes& sizes, const runtime::Random& seed);

/// Those of all the model's sources.
NamedElements seededSources(const Graph& model, const Sizes& sizes, const runtime::Random& random);

/// The length of the shortest table that is indexed by way of this input, if any is.
std::optional<int64_t> shortestTable(Value input, const Sizes& sizes);

/// Whether the model's layers can take these sizes.
bool takesSizes(const Graph& model, const Sizes& sizes);

} // namespace nnc
