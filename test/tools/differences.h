#pragma once

#include "graph/interpreter.h"

namespace nnc::test {

/// How far one result is from the interpreter's.
struct Difference {
  /// The largest, over the largest expected magnitude. Infinite if a NaN is out of place.
  double error = 0;
  /// Names an element that is beyond the tolerance; empty if there is none.
  std::string fault;
};

/// One for each of `expected`, by name. The results of `meaning` give the types: integers must be
/// equal, and a float of 16 bits may also be off by one place.
std::map<std::string, Difference> differences(const NamedElements& actual,
                                              const NamedElements& expected, const Graph& meaning,
                                              double tolerance);

bool haveSameBits(const Elements& first, const Elements& second);

} // namespace nnc::test
