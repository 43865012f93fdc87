#pragma once

#include "graph/graph.h"

#include <functional>
#include <span>

/// Where a model can be quantised, and the rewrite that does it.
namespace nnc {

/// A contraction of activations with float weights.
struct WeightedProduct {
  Value node;
  /// Which operand they are.
  size_t weights = 1;
};

/// A tensor of activations, and the products that would read it as 8-bit integers. They are
/// quantised together or not at all.
struct Site {
  Value tensor;
  std::vector<WeightedProduct> products;
  /// Whether its other readers get the quantised values too, so that no floats are stored. An input
  /// or a result is stored as floats anyway.
  bool isShared = true;
};

struct Sites {
  /// Each comes after those that it is computed from.
  std::vector<Site> quantizable;
  std::vector<WeightedProduct> withoutGain;
};

/// Of a graph for inference.
Sites findSites(const Graph& model);

/// Adds a vector to the site's graph: for each of its products, the mean of each input channel.
Value channelMeans(const Site& site);
int64_t channelCount(const Site& site);

struct SiteEncoding {
  // Scalars that say how the tensor is held in unsigned bytes.
  Value scale;
  Value zeroPoint;
  /// What `channelMeans` is on typical data.
  Value means;
  /// Where this is 0, the site stays in floats. Null if it never does.
  Value isOn;
};

/// Adds the encoding of the site with that number to a graph, or leaves the site alone.
using EncodeSite = std::function<std::optional<SiteEncoding>(Graph& graph, size_t site)>;

/// The model with `dequantize(quantize(x))` for each site's tensor and weights. Weights get a
/// symmetric scale for each output channel, which the graph computes from them. Each product's bias
/// makes up for what rounding its weights does to the mean of its results.
Graph quantizeSites(const Graph& model, std::span<const Site> sites, const EncodeSite& encode);

} // namespace nnc
