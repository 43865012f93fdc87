#pragma once

#include "graph/graph.h"

#include <limits>
#include <map>

namespace nnc {

using NamedElements = std::map<std::string, Elements>;

inline constexpr int kFullPrecision = std::numeric_limits<double>::digits;

/// The meaning of a graph: its results, in order, in a call with these sizes. Computes naively,
/// float32 in float64 and integers exactly, and ignores storage and layout, so that generated code
/// can be held against it.
///
/// `sources` holds each Input, Label and Param that is read, except that a parameter with given
/// values may be left out. Throws UserError if one is missing or has the wrong size, or if the
/// check of an index fails.
///
/// Each float32 input, parameter and computed node keeps `precision` significant bits. Fewer than
/// all, with which denormals are flushed too, show how sensitive the graph is to rounding.
std::vector<Elements> interpret(const Graph& graph, const NamedElements& sources,
                                const Sizes& sizes, int precision = kFullPrecision);

/// The meaning of an elementwise node for one element.
Number interpretElement(const Node& node, std::span<const Number> operands);

} // namespace nnc
