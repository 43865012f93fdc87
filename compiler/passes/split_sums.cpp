#include "passes/split_sums.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/costs.h"

#include <algorithm>
#include <map>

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

/// For a sum of `(x - c)^2` over the batch and other whole axes, along which `c` does not change:
/// the node `x - c`.
Value deviationsIn(Value sum) {
  const Value squares = sum->operands[0];
  if (sum->op != Op::Reduce || !isFloat(sum->dtype) || squares->op != Op::Mul ||
      squares->operands[0] != squares->operands[1] || squares->operands[0]->op != Op::Sub)
    return {};
  const Value deviations = squares->operands[0];
  const Shape& shape = deviations->shape;
  if (deviations->operands[0]->shape != shape || deviations->operands[1]->shape != sum->shape ||
      !isBatched(shape) || !isFixed(Shape(shape.begin() + 1, shape.end())))
    return {};
  const bool takesAllOnce =
      !overhangs(sum, 0) && readsOnce(sum, 0) && productOf(sum->domain()) == productOf(shape) &&
      std::ranges::all_of(allAxes(shape.size()), [&](size_t axis) {
        return sum->shape[axis] == 1 || sum->maps[0][axis] == Affine::variable(axis);
      });
  return takesAllOnce ? deviations : Value();
}

/// That sum, from each sample's squares around its own mean. These need nothing of the other
/// samples, so they can be taken while the sample is in cache, and unlike plain squares they do not
/// cancel.
Value fromSampleVariances(Value deviations, Value sumsOfSamples) {
  const Value x = deviations->operands[0];
  const Value centre = deviations->operands[1];
  Axes within = allAxes(x->rank());
  std::erase_if(within, [&](size_t axis) { return axis == 0 || centre->shape[axis] != 1; });
  const auto count = static_cast<double>(elementCount(pick(plannedShape(x), within)));
  Shape shape = centre->shape;
  shape[0] = kBatch;
  const Value means = reshape(sumsOfSamples, shape) * (1 / count);
  const Value inside = x - means;
  const Value between = means - centre;
  const Value squares = stored(reduceAxes(Op::Add, inside * inside, within), Storage::Memory);
  return reduceAxes(Op::Add, squares + between * between * count, {0});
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
  // By the id of an old node: a sum of it over the batch, and the same for each sample.
  std::map<size_t, std::pair<Value, Value>> sums;
  const auto bySamples = [&](Rewriter& rewriter, Value old) {
    if (const Value deviations = deviationsIn(old))
      if (const auto sum = sums.find(deviations->operands[0]->id);
          sum != sums.end() && sum->second.first->maps == old->maps &&
          sum->second.first->domain() == old->domain())
        return fromSampleVariances(rewriter[deviations], sum->second.second);
    const Value apart = perSample(rewriter.copy(old));
    if (old->op == Op::Reduce)
      sums[old->operands[0]->id] = {old, apart};
    return sumOfSamples(apart);
  };
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    if (gainsBySamples(old, context.target))
      return bySamples(rewriter, old);
    if (context.packsAhead && streamsLargeWeights(old) && !isInvariant[old->id] &&
        isInvariant[old->operands[1]->id])
      return sumInParts(rewriter.copy(old));
    return Value();
  });
}

} // namespace nnc
