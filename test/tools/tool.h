#pragma once

#include "check/seeded_sources.h"
#include "driver/command_line.h"

/// What the test tools share.
namespace nnc::test {

inline constexpr Option kSeed{"--seed", "N", "for the weights and the data (default 0)"};

runtime::Random randomFrom(const Arguments& arguments);

/// The first sizes that the model takes as each of `sizes` grows by one at a time, up to its bound.
std::optional<Sizes> nextSizesTaken(const Graph& model, Sizes sizes);

/// A tool's `main`.
int runTool(const Command& command, int argc, char** argv);

} // namespace nnc::test
