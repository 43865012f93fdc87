#include "passes/split_sums.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "target/costs.h"

#include <algorithm>

namespace nnc {
namespace {

/// Below this many terms, a sample's sum does not repay storing it and reading it again.
constexpr int64_t kFewestTerms = 48;
/// Storing a part's sums and adding them up costs under 2% of reading this many rows of weights.
constexpr int64_t kFewestRowsInPart = 128;
/// One core reads smaller weights in about the time of the extra kernel and its barrier.
constexpr int64_t kFewestBytesToCut = 1 << 20;

bool gainsBySamples(Value node, const Target& target) {
  if (node->kind() != OpKind::Reduction || node->combiner != Op::Add || isBuffer(node) ||
      std::ranges::count(node->domain(), kBatch) != 1 ||
      std::ranges::count(node->reduction, kBatch) == 0 || node->graph->sizes.batch == 1)
    return false;
  const int64_t terms = termsInSample(node);
  const bool sumsStayInCache = plannedBytes(node) <= target.level2Bytes / 4;
  return terms >= (sumsStayInCache ? kFewestTerms : 4 * kFewestTerms);
}

/// Whether each element of the second operand is used once, for one row of results.
bool streamsLargeWeights(Value node) {
  return node->op == Op::Contract && !isBuffer(node) && !node->reduction.empty() &&
         isFixed(node->reduction) && !overhangs(node, 0) && !overhangs(node, 1) &&
         plannedBytes(node->operands[1]) >= kFewestBytesToCut &&
         elementCount(plannedSample(node->operands[1])) == elementCount(plannedDomain(node)) &&
         elementCount(plannedShape(node)) == std::ranges::max(plannedShape(node));
}

/// Cuts the longest reduction variable, or returns null if no number of parts divides it.
Value sumInParts(Value product) {
  const Dims terms = fixed(product->reduction);
  const size_t cut = std::ranges::max_element(terms) - terms.begin();
  int64_t parts = std::min(termsInSample(product) / kFewestRowsInPart, cost::kManyThreads);
  while (parts > 1 && terms[cut] % parts != 0)
    --parts;
  if (parts < 2)
    return {};
  const size_t rank = product->rank();
  const size_t partAxis = isBatched(product->shape) ? 1 : 0;
  Operation apart = *product;
  apart.shape.insert(apart.shape.begin() + static_cast<ptrdiff_t>(partAxis), parts);
  apart.reduction[cut] = terms[cut] / parts;
  IndexMap renumbered =
      joined(variables(partAxis), variables(product->domain().size() - partAxis, partAxis + 1));
  renumbered[rank + cut] =
      renumbered[rank + cut] + Affine::variable(partAxis) * (terms[cut] / parts);
  for (IndexMap& map : apart.maps)
    map = substitute(map, renumbered);
  IndexMap ofPart = variables(rank);
  ofPart.insert(ofPart.begin() + static_cast<ptrdiff_t>(partAxis), Affine::variable(rank));
  return reduce(Op::Add, stored(product->graph->add(apart, product->operands), Storage::Memory),
                ofPart, product->shape, {parts});
}

} // namespace

Value perSample(Value reduction) {
  Operation apart = *reduction;
  apart.shape.insert(apart.shape.begin(), kBatch);
  std::erase(apart.reduction, kBatch);
  IndexMap renumbered;
  size_t next = 1;
  for (const Extent& extent : reduction->domain())
    renumbered.push_back(Affine::variable(extent == kBatch ? 0 : next++));
  for (IndexMap& map : apart.maps)
    map = substitute(map, renumbered);
  return reduction->graph->add(apart, reduction->operands);
}

Value sumOfSamples(Value x) {
  const Shape shape(x->shape.begin() + 1, x->shape.end());
  return reduce(Op::Add, x, joined(variables(1, shape.size()), variables(shape.size())), shape,
                {kBatch});
}

Graph splitSums(const Graph& graph, const PassContext& context) {
  const std::vector<bool> isInvariant = findInvariants(graph);
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    if (gainsBySamples(old, context.target))
      return sumOfSamples(perSample(rewriter.copy(old)));
    if (context.packsAhead && streamsLargeWeights(old) && !isInvariant[old->id] &&
        isInvariant[old->operands[1]->id])
      return sumInParts(rewriter.copy(old));
    return Value();
  });
}

} // namespace nnc
