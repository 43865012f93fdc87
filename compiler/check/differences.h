#pragma once

#include "graph/interpreter.h"

#include <functional>

namespace nnc {

/// The most that a network in float32 may err by.
inline constexpr double kDefaultTolerance = 1e-4;

/// How far one result is from what was expected.
struct Difference {
  /// The largest, over the largest expected magnitude. Infinite if a NaN is out of place.
  double error = 0;
  /// Names an element that is beyond the tolerance; empty if there is none.
  std::string fault;
  /// That element's position.
  size_t firstWrong = 0;
};

using Differences = std::map<std::string, Difference>;

/// One for each of `expected`, by name. The results of `meaning` give the types: integers must be
/// equal, and a float of 16 bits may also be off by one place.
Differences differences(const NamedElements& actual, const NamedElements& expected,
                        const Graph& meaning, double tolerance);

/// Whether the model is so sensitive that the interpreter, with a few bits fewer than float32 has,
/// errs as much in each result that has a fault. `interpretWith` takes that precision.
bool roundingExplains(const Differences& found, const Graph& meaning,
                      const std::function<NamedElements(int)>& interpretWith);

/// The graph's results under their names.
NamedElements interpretByName(const Graph& graph, const NamedElements& sources, const Sizes& sizes,
                              int precision = kFullPrecision);

bool haveSameBits(const Elements& first, const Elements& second);

} // namespace nnc
