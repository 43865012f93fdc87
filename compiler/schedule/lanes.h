#pragma once

#include "graph/graph.h"
#include "target/target.h"

namespace nnc {

/// What the lanes of a stage's vectors run along. With neither, the stage is scalar.
struct Lanes {
  /// An axis of the stage's root.
  std::optional<size_t> axis;
  /// Or one of its anchor's reduction variables, counted from the first of them.
  std::optional<size_t> reductionVariable;
};

/// The choice that makes the stage's loads cheapest, and its store too if `layoutIsFixed`.
Lanes chooseLanes(Value root, const Target& target, bool layoutIsFixed = true);

/// How many lanes do useful work, on average, in vectors along an axis of this extent.
double usefulLanes(int64_t extent, const Target& target);

/// The target with vectors of half the width, if they are the widest and each of a kernel's stages
/// would leave half of each empty. Narrow instructions are cheaper, and split fewer cache lines.
Target narrowedFor(const std::vector<Value>& stages, Target target);

} // namespace nnc
