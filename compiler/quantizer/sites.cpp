#include "quantizer/sites.h"

#include "graph/build.h"
#include "graph/post_order.h"
#include "graph/quantize.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/fold_scales.h"
#include "quantizer/gain.h"

#include <algorithm>
#include <map>

namespace nnc {
namespace {

constexpr double kLargestWeight = 127;
/// A channel of zeros needs a scale too.
constexpr double kLeastMagnitude = 1e-20;

/// Not the constants of a transform, and not weights that are quantised already.
bool areFloatWeights(Value operand) {
  const std::vector<Value> sources = postOrder({operand}, [](Value) { return true; });
  const auto isParameter = [](Value node) { return node->op == Op::Param; };
  const auto isQuantized = [](Value node) {
    return isInteger(node->dtype) && bytesOf(node->dtype) < bytesOf(DType::I32);
  };
  return std::ranges::any_of(sources, isParameter) && std::ranges::none_of(sources, isQuantized);
}

std::optional<WeightedProduct> asWeightedProduct(Value node, const std::vector<bool>& isInvariant) {
  if (node->op != Op::Contract || node->dtype != DType::F32 || isInvariant[node->id])
    return std::nullopt;
  for (const size_t operand : {0, 1})
    if (isInvariant[node->operands[operand]->id] && areFloatWeights(node->operands[operand]))
      return WeightedProduct{node, operand};
  return std::nullopt;
}

/// Whether the node holds all of its operand, and nothing else but zeros.
bool onlyRearranges(Value node) {
  return node->op == Op::Reshape ||
         (node->op == Op::View && node->fill == 0 &&
          isAlwaysAtMost(productOf(node->operands[0]->shape), productOf(node->shape)));
}

/// The parts of a concatenation are quantised where they are computed.
Value quantizedByParts(Value x, const SiteEncoding& encoding) {
  if (x->op != Op::Concat)
    return quantize(x, encoding.scale, encoding.zeroPoint);
  std::vector<Value> parts = x->operands;
  for (Value& part : parts)
    part = quantizedByParts(part, encoding);
  return concat(parts, x->axis);
}

Value roundedActivations(Value x, const SiteEncoding& encoding) {
  const Value y = dequantize(quantizedByParts(x, encoding), encoding.scale, encoding.zeroPoint);
  return encoding.isOn ? select(encoding.isOn, y, x) : y;
}

Value roundedWeights(Value weights, const WeightedProduct& product, Value isOn) {
  Axes summed = allAxes(weights->rank());
  std::erase_if(summed, [&](size_t axis) {
    return std::ranges::none_of(
        product.node->maps[product.weights][axis].terms(),
        [&](const Affine::Term& term) { return term.variable >= product.node->rank(); });
  });
  const Value largest = maximum(reduceAxes(Op::Max, abs(weights), summed), kLeastMagnitude);
  const Value scale = largest / kLargestWeight;
  const Value zero = constant(*weights->graph, {}, {0}, DType::I8);
  const Value rounded = dequantize(quantize(weights, scale, zero), scale, {});
  return isOn ? select(isOn, rounded, weights) : rounded;
}

/// The shape of the activations, with 1 for the axes along which the same weights are used again.
Shape channelsOf(const WeightedProduct& product) {
  const auto& [node, weights] = product;
  Shape shape = node->operands[1 - weights]->shape;
  const auto picksWeights = [&product](const Affine::Term& term) {
    return dependsOn(product.node->maps[product.weights], term.variable);
  };
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (!shape[axis].isFixed() ||
        !std::ranges::all_of(node->maps[1 - weights][axis].terms(), picksWeights))
      shape[axis] = 1;
  return shape;
}

/// The product's results for activations that are `means` everywhere, and for other `weights`.
Value productOfMeans(const WeightedProduct& product, Value means, Value weights) {
  const IndexMap& ofWeights = product.node->maps[product.weights];
  IndexMap ofMeans = product.node->maps[1 - product.weights];
  for (size_t axis = 0; axis < ofMeans.size(); ++axis)
    if (means->shape[axis] == 1)
      ofMeans[axis] = 0;
  Shape shape = product.node->shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (!dependsOn(ofWeights, axis))
      shape[axis] = 1;
  return contract(means, ofMeans, weights, ofWeights, shape, product.node->reduction);
}

class SiteRewriter {
public:
  SiteRewriter(std::span<const Site> sites, const EncodeSite& encode)
      : sites_(sites), encode_(encode) {
    for (size_t site = 0; site < sites.size(); ++site)
      siteOf_[sites[site].tensor->id] = site;
  }

  Value replace(Rewriter& rewriter, Value old) {
    const auto reader = readers_.find(old->id);
    const Value node =
        reader == readers_.end() ? rewriter.copy(old) : quantizedProduct(rewriter, reader->second);
    const auto site = siteOf_.find(old->id);
    if (site == siteOf_.end())
      return node;
    rewriter.graph().origin = {.kind = "quantize"};
    const std::optional<SiteEncoding> encoding = encode_(rewriter.graph(), site->second);
    if (!encoding)
      return node;
    const Value rounded = roundedActivations(node, *encoding);
    const bool isShared = sites_[site->second].isShared;
    Extent first = 0;
    for (const WeightedProduct& product : sites_[site->second].products) {
      const Shape channels = channelsOf(product);
      const Value means = reshape(slice(encoding->means, 0, first, productOf(channels)), channels);
      readers_[product.node->id] = {product, isShared ? Value() : rounded, means, encoding->isOn};
      first = first + productOf(channels);
    }
    return isShared ? rounded : node;
  }

private:
  struct Reader {
    WeightedProduct product;
    /// Null if its operand has been replaced for all readers.
    Value activations;
    Value means;
    Value isOn;
  };

  static Value quantizedProduct(Rewriter& rewriter, const Reader& reader) {
    const auto& [old, weights] = reader.product;
    std::vector<Value> operands = rewriter.operandsOf(old);
    const Value exact = operands[weights];
    operands[weights] = roundedWeights(exact, reader.product, reader.isOn);
    if (reader.activations)
      operands[1 - weights] = reader.activations;
    const Value correction =
        productOfMeans(reader.product, reader.means, exact - operands[weights]);
    return rewriter.graph().add(*old, operands) + correction;
  }

  std::span<const Site> sites_;
  const EncodeSite& encode_;
  // Both by the id of an old node.
  std::map<size_t, size_t> siteOf_;
  std::map<size_t, Reader> readers_;
};

} // namespace

Sites findSites(const Graph& model) {
  const Consumers consumers(model);
  const std::vector<bool> isInvariant = findInvariants(model);
  const auto staysFloat = [&](Value x) { return x->op == Op::Input || consumers.isResult(x); };
  Sites sites;
  std::map<size_t, Site> byTensor;
  std::vector<Value> outputs;
  std::ranges::transform(model.resultsOf(Result::Role::Output), std::back_inserter(outputs),
                         &Result::value);
  for (const Value node : postOrder(outputs, [](Value) { return true; })) {
    const std::optional<WeightedProduct> product = asWeightedProduct(node, isInvariant);
    if (!product)
      continue;
    if (!gainsFromInt8(node, product->weights)) {
      sites.withoutGain.push_back(*product);
      continue;
    }
    Value tensor = node->operands[1 - product->weights];
    while (onlyRearranges(tensor) && !staysFloat(tensor) && !staysFloat(tensor->operands[0]))
      tensor = tensor->operands[0];
    const Site site{.tensor = tensor, .isShared = !staysFloat(tensor)};
    byTensor.try_emplace(tensor->id, site).first->second.products.push_back(*product);
  }
  for (auto& [id, site] : byTensor)
    sites.quantizable.push_back(std::move(site));
  return sites;
}

Value channelMeans(const Site& site) {
  std::vector<Value> parts;
  for (const WeightedProduct& product : site.products) {
    const Shape channels = channelsOf(product);
    Axes averaged = allAxes(channels.size());
    std::erase_if(averaged, [&](size_t axis) { return channels[axis] != 1; });
    const Value means = meanAxes(product.node->operands[1 - product.weights], averaged);
    parts.push_back(reshape(means, {productOf(channels)}));
  }
  return concat(parts, 0);
}

int64_t channelCount(const Site& site) {
  int64_t count = 0;
  for (const WeightedProduct& product : site.products)
    count += elementCount(fixed(channelsOf(product)));
  return count;
}

Graph quantizeSites(const Graph& model, std::span<const Site> sites, const EncodeSite& encode) {
  SiteRewriter ofSites(sites, encode);
  const auto replace = [&](Rewriter& rewriter, Value old) {
    return ofSites.replace(rewriter, old);
  };
  return foldScales(rewrite(model, replace), {}); // Joins each correction with its bias.
}

} // namespace nnc
