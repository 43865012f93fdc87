#pragma once

#include "graph/graph.h"

#include <functional>

/// How a graph treats the samples of a batch.
namespace nnc {

/// Adds the nodes of `body` to `graph`, with `arguments` in place of its inputs, and returns its
/// results there. An argument may have the batch where the input has a leading 1. The body is then
/// computed for each sample, and whatever depends on that argument gains the batch as its first
/// axis: in place of a leading 1, or else in front.
std::vector<Result> inlineGraph(Graph& graph, const Graph& body,
                                const std::vector<Value>& arguments);

/// A graph for one sample, applied to a batch: each input's leading 1 becomes the batch.
Graph withBatchAxis(const Graph& graph);

/// For a graph that is made for one sample: applies a layer that must see the whole batch, such as
/// batch norm in training. `x` has a leading 1, and so has the result; `layer` has the batch there.
Value acrossSamples(Value x, const std::function<Value(Value)>& layer);

/// Whether the outputs for each sample depend on that sample's inputs alone, so that a call may be
/// cut into chunks. Each input and output then has the batch in at most one axis, whose extent is
/// `batch * n` with one sample's `n` elements after another's.
bool samplesAreIndependent(const Graph& graph);

} // namespace nnc
