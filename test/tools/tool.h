#pragma once

#include "driver/command_line.h"
#include "graph/interpreter.h"
#include "runtime/random.h"

/// What the test tools share.
namespace nnc::test {

inline constexpr Option kSeed{"--seed", "N", "for the weights and the data (default 0)"};

runtime::Random randomFrom(const Arguments& arguments);

/// Values for every input, label and parameter, chosen so that mistakes show: no bias is zero, and
/// some scales are negative. Each is exact in its type, and indices lie inside their tables.
NamedElements seededSources(const Graph& model, const Sizes& sizes, const runtime::Random& random);

/// The length of the shortest table that is indexed by way of this input, if any is.
std::optional<int64_t> shortestTable(Value input, const Sizes& sizes);

/// Whether the model's layers can take these sizes.
bool takesSizes(const Graph& model, const Sizes& sizes);

/// The first sizes that the model takes as each of `sizes` grows by one at a time, up to its bound.
std::optional<Sizes> nextSizesTaken(const Graph& model, Sizes sizes);

/// A tool's `main`.
int runTool(const Command& command, int argc, char** argv);

} // namespace nnc::test
