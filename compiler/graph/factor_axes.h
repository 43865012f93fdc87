#pragma once

#include "graph/graph.h"

namespace nnc {

/// The same function, in the shapes that the later passes are made for. Exporters move the batch
/// and merge it with other axes, and finding an element of such an axis takes a division by a
/// size. So the factors that a reshape merges stay apart for as long as their readers allow, and
/// the batch comes first:
///
///     [length, batch*4, 16]   ->   [batch, length, 4, 16]
///     [batch, 64, h*w]        ->   [batch, 64, h, w]
Graph factorAxes(const Graph& graph);

} // namespace nnc
