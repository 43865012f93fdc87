#pragma once

#include "graph/graph.h"

namespace nnc {

/// Zeiler and Fergus's deconvolutional network for one layer of a model, as in inference.
///
/// Its inputs are the model's and then a seed of the layer's shape. Its outputs are the layer's
/// value and the seed's projection onto the model's first input. The projection is the backward
/// pass, which already unpools by the switches and transposes the filters, with one change: a ReLU
/// rectifies the backward signal, where a gradient would mask it by the forward one.
Graph deconvnet(Value layer);

} // namespace nnc
