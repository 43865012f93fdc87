#pragma once

#include "graph/graph.h"
#include "support/error.h"

/// What a graph asks of its sizes, and graphs with other sizes.
namespace nnc {

/// What `Extent::fixed` throws. Numbers for these sizes would avoid it.
class VaryingExtent : public UserError {
public:
  explicit VaryingExtent(const Extent& extent);

  std::vector<std::string> sizes;
};

/// Makes it a condition of each call that `left <= right`. Returns false if it never holds.
bool requireAtMost(Graph& graph, const Extent& left, const Extent& right);
/// Likewise for `left == right`.
bool requireEqual(Graph& graph, const Extent& left, const Extent& right);
/// Whether `requireEqual` would succeed. It never ties the batch to a number.
bool mayBeEqual(const Extent& left, const Extent& right);
/// Which of two extents that must be equal to go on with.
const Extent& simplerOf(const Extent& left, const Extent& right);

/// All that must not be negative in a call: the graph's conditions, and each extent less one.
std::vector<Extent> conditionsOf(const Graph& graph);

/// The graph with these sizes replaced by numbers or by other sizes. Throws UserError if that
/// breaks a condition or empties a tensor. Like `unifySizes`, it keeps nodes that are not needed.
Graph substituteSizes(const Graph& graph, const Extent::Replacements& replacements);

/// Makes one size of those that the conditions force to be equal, keeping the batch or else the
/// earliest, and a number of any that they fix.
Graph unifySizes(const Graph& graph);

} // namespace nnc
