#include "graph/type_rules.h"

#include "graph/scan.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace nnc {
namespace {

void checkShape(const Shape& shape) {
  checkRank(shape.size());
  Dims numbers;
  for (const Extent& extent : shape) {
    if (isAlwaysAtMost(extent, 0))
      fail("the shape {} has no elements", toString(shape));
    numbers.push_back(extent.isFixed() ? extent.fixed() : 1);
  }
  if (std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies<double>()) >
      kMaxElements)
    fail("a tensor of shape {} is past the limit of {} elements", toString(shape), kMaxElements);
}

void checkSource(const Node& node) {
  const auto checkCount = [&](size_t count) {
    if (productOf(node.shape) != static_cast<int64_t>(count))
      fail("{} values do not fill the shape {}", count, toString(node.shape));
  };
  if (node.op == Op::Constant && !node.splat())
    checkCount(node.values->size());
  if (node.op == Op::Param && node.parameter.values)
    checkCount(node.parameter.values->size());
  if (node.op == Op::Param && !isFixed(node.shape))
    fail("the parameter {} would have the shape {}, which varies from call to call", node.name,
         toString(node.shape));
  if (node.op == Op::Iota && node.axis >= node.rank())
    fail("{} has no axis {}", toString(node.shape), node.axis);
  if (node.op == Op::Size && node.rank() != 0)
    fail("a size is a scalar, not {}", toString(node.shape));
}

void checkArithmetic(const Node& node) {
  const bool combines = node.op == Op::Reduce || node.op == Op::Scatter;
  if (combines ? !isCombiner(node.combiner) : node.combiner != Op::Add)
    fail("{} cannot combine with {}", infoOf(node.op).name, infoOf(node.combiner).name);
  const Op op = combines ? node.combiner : node.op;
  if (!isDefinedOn(op, node.dtype))
    fail("{} is not defined on {}", infoOf(op).name, nameOf(node.dtype));
  if (node.sharesTies && op != Op::Max && op != Op::Min)
    fail("only a maximum or minimum has ties to share");
}

/// Unlike the builders, a node does not take extents that merely may be equal.
void checkStretches(const Shape& operand, const Shape& shape) {
  for (size_t axis = 0; axis < operand.size(); ++axis)
    if (operand[axis] != 1 && operand[axis] != shape[axis])
      fail("the shapes {} and {} do not broadcast", toString(operand), toString(shape));
}

void checkElementwise(const Node& node) {
  Shape shape;
  for (const Value operand : node.operands) {
    if (operand->rank() != 0 && operand->rank() != node.rank())
      fail("an operand of shape {} does not have the rank of {}", toString(operand->shape),
           toString(node.shape));
    shape = broadcastShapes(shape, operand->shape);
  }
  if (shape != node.shape)
    fail("the operands give the shape {}, not {}", toString(shape), toString(node.shape));
  for (const Value operand : node.operands)
    checkStretches(operand->shape, shape);
}

void checkMap(const IndexMap& map, const Shape& operand, const Shape& domain) {
  if (map.size() != operand.size())
    fail("{} indices cannot read a tensor of shape {}", map.size(), toString(operand));
  for (const Affine& index : map)
    for (const Affine::Term& term : index.terms())
      if (term.variable >= domain.size())
        fail("an index uses variable {} of only {}", term.variable, domain.size());
}

void checkMaps(const Node& node) {
  if (node.maps.size() != node.operands.size())
    fail("{} needs one index map for each operand", infoOf(node.op).name);
  if (node.op == Op::View && !node.reduction.empty())
    fail("a view reduces nothing");
  if (std::ranges::any_of(node.reduction, [](const Extent& n) { return isAlwaysAtMost(n, 0); }))
    fail("the reduction over {} is empty", toString(node.reduction));
  const Shape domain = node.domain();
  for (size_t i = 0; i < node.maps.size(); ++i)
    checkMap(node.maps[i], node.operands[i]->shape, domain);
}

void checkReshape(const Node& node) {
  const Shape& from = node.operands[0]->shape;
  if (productOf(from) != productOf(node.shape))
    fail("cannot reshape {} to {}", toString(from), toString(node.shape));
}

void checkConcat(const Node& node) {
  if (node.axis >= node.rank())
    fail("cannot concatenate {} along axis {}", toString(node.shape), node.axis);
  Extent total = 0;
  for (const Value operand : node.operands) {
    if (!total.isFixed())
      fail("only the last part of a concatenation may vary in length");
    Shape rest = operand->shape;
    if (rest.size() == node.rank())
      total = total + std::exchange(rest[node.axis], node.shape[node.axis]);
    if (rest != node.shape)
      fail("cannot concatenate {} and {} along axis {}", toString(node.operands[0]->shape),
           toString(operand->shape), node.axis);
  }
  if (total != node.shape[node.axis])
    fail("the operands do not add up to {}", toString(node.shape));
}

bool takesIndices(Op op) {
  return op == Op::Gather || op == Op::Scatter;
}

void checkIndexing(const Node& node) {
  const Shape& data = node.operands[0]->shape;
  const Shape& table = node.op == Op::Gather ? data : node.shape;
  const Shape& picked = node.op == Op::Gather ? node.shape : data;
  const Shape expected = gatheredShape(table, node.operands[1]->shape, node.axis);
  if (picked != expected)
    fail("the indices pick {} from {}, not {}", toString(expected), toString(table),
         toString(picked));
  Shape crossSection = table;
  crossSection[node.axis] = 1;
  checkStretches(crossSection, picked);
  checkStretches(node.operands[1]->shape, picked);
}

void checkRoundingBounds(const Node& node) {
  const std::optional<Number> low = node.operands[1]->splat();
  const std::optional<Number> high = node.operands[2]->splat();
  const auto isBound = [&](Number x) {
    return std::abs(x) <= kLargestRoundingBound && x == std::rint(x) &&
           x == convertedTo(node.dtype, x);
  };
  if (!low || !high || !isBound(*low) || !isBound(*high) || *low > *high)
    fail("the bounds of round_within must be whole constants, in order, that fit in {}",
         nameOf(node.dtype));
}

bool takesType(const Node& node, size_t operand) {
  const DType dtype = node.operands[operand]->dtype;
  if (node.op == Op::RoundWithin)
    return dtype == DType::F32;
  if (node.op == Op::Contract && bytesOf(dtype) < bytesOf(node.dtype))
    return node.dtype == (isInteger(dtype) ? DType::I32 : DType::F32) &&
           (isInteger(dtype) || dtype == DType::BF16);
  return dtype == node.dtype || node.op == Op::Cast || node.op == Op::Scan ||
         (node.op == Op::Select && operand == 0);
}

void checkOperandTypes(const Node& node) {
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Value operand = node.operands[i];
    ensure(operand && operand->graph == node.graph, "operands belong to their user's graph");
    if (takesIndices(node.op) && i == 1) {
      if (!isInteger(operand->dtype))
        fail("indices must be integers, not {}", nameOf(operand->dtype));
    } else if (!takesType(node, i)) {
      fail("{} on {} has an operand of type {}", infoOf(node.op).name, nameOf(node.dtype),
           nameOf(operand->dtype));
    }
  }
}

} // namespace

void checkRank(size_t rank) {
  if (rank > kMaxRank)
    fail("a tensor can have at most {} axes, but this one would have {}", kMaxRank, rank);
}

Shape broadcastShapes(const Shape& left, const Shape& right) {
  const Shape& shorter = left.size() < right.size() ? left : right;
  Shape result = left.size() < right.size() ? right : left;
  const size_t skipped = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Extent& extent = result[skipped + axis];
    const Extent& other = shorter[axis];
    if (extent == other || other == 1)
      continue;
    if (extent != 1 && !mayBeEqual(extent, other))
      fail("the shapes {} and {} do not broadcast", toString(left), toString(right));
    extent = extent == 1 ? other : simplerOf(extent, other);
  }
  return result;
}

Shape gatheredShape(const Shape& table, const Shape& indices, size_t axis) {
  constexpr int64_t kLongestAxis = std::numeric_limits<int32_t>::max();
  if (table.size() != indices.size() || axis >= table.size())
    fail("indices of shape {} cannot pick along axis {} of {}", toString(indices), axis,
         toString(table));
  if (isAlwaysAtMost(kLongestAxis + 1, table[axis]))
    fail("an axis that is indexed is past the limit of {} elements", kLongestAxis);
  Shape crossSection = table;
  crossSection[axis] = 1;
  return broadcastShapes(crossSection, indices);
}

void checkTypes(const Node& node) {
  const OpInfo& info = infoOf(node.op);
  const auto arity = static_cast<int>(node.operands.size());
  if (info.arity == OpInfo::kVariadic ? arity == 0 : arity != info.arity)
    fail("{} cannot take {} operands", info.name, arity);
  checkArithmetic(node);
  checkOperandTypes(node);
  checkShape(node.shape);
  if (node.op == Op::RoundWithin)
    checkRoundingBounds(node);

  if (info.kind == OpKind::Source)
    checkSource(node);
  else if (info.kind == OpKind::Elementwise)
    checkElementwise(node);
  else if (node.op == Op::Scan)
    checkScan(node);
  else if (node.op == Op::Reshape)
    checkReshape(node);
  else if (node.op == Op::Concat)
    checkConcat(node);
  else if (takesIndices(node.op))
    checkIndexing(node);
  else
    checkMaps(node);
}

} // namespace nnc
