#include "passes/invert_scatters.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"

#include <algorithm>

namespace nnc {
namespace {

using Positions = std::vector<int64_t>;

/// Padding each sum to this many terms costs less than adding up in two steps.
constexpr int64_t kAlwaysAffordableTerms = 8;

/// For each group, the sum of the elements of `x` at its positions along `axis`.
Value sumsOfGroups(Value x, size_t axis, const std::vector<Positions>& groups, int64_t terms) {
  const int64_t count = std::ssize(groups);
  Positions table(terms * count, -1); // Outside `x`, so short groups are padded with zeros.
  for (int64_t group = 0; group < count; ++group)
    for (int64_t term = 0; term < std::ssize(groups[group]); ++term)
      table[term * count + group] = groups[group][term];
  return sumOfRuns(take(x, axis, table), axis, terms);
}

/// Adds element `i` of `x` along `axis` to element `targets[i]` of a result that has `extent`.
Value scattered(Value x, size_t axis, const Positions& targets, int64_t extent) {
  std::vector<Positions> groups(extent);
  int64_t longest = 1;
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    if (targets[i] < 0 || targets[i] >= extent)
      continue;
    groups[targets[i]].push_back(i);
    longest = std::max<int64_t>(longest, std::ssize(groups[targets[i]]));
  }
  const int64_t limit = std::max(kAlwaysAffordableTerms, 2 * ceilDiv(std::ssize(targets), extent));
  if (longest <= limit)
    return sumsOfGroups(x, axis, groups, longest);

  // A few long groups would make the table mostly padding, so they are added up in pieces first.
  std::vector<Positions> pieces;
  Positions targetsOfPieces;
  for (int64_t target = 0; target < extent; ++target) {
    for (int64_t term = 0; term < std::ssize(groups[target]); ++term) {
      if (term % limit == 0) {
        pieces.emplace_back();
        targetsOfPieces.push_back(target);
      }
      pieces.back().push_back(groups[target][term]);
    }
  }
  return scattered(sumsOfGroups(x, axis, pieces, limit), axis, targetsOfPieces, extent);
}

/// Nothing unless the indices are a constant that varies along the axis alone.
std::optional<Positions> targetsOf(Value scatter) {
  const Value indices = scatter->operands[1];
  const int64_t count = plannedShape(indices)[scatter->axis];
  if (indices->op != Op::Constant || productOf(indices->shape) != count ||
      !scatter->shape[scatter->axis].isFixed())
    return std::nullopt;
  Positions targets(count);
  for (int64_t i = 0; i < count; ++i)
    targets[i] =
        static_cast<int64_t>(convertedTo(DType::I64, (*indices->values)[indices->splat() ? 0 : i]));
  return targets;
}

} // namespace

Graph invertScatters(const Graph& graph, const PassContext& /*context*/) {
  return rewrite(graph, [](Rewriter& rewriter, Value old) -> Value {
    const bool isSum = old->op == Op::Scatter && old->combiner == Op::Add;
    const std::optional<Positions> targets = isSum ? targetsOf(old) : std::nullopt;
    if (!targets)
      return {};
    return scattered(rewriter[old->operands[0]], old->axis, *targets,
                     old->shape[old->axis].fixed());
  });
}

} // namespace nnc
