#include "graph/type_rules.h"

#include "support/error.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nnc {
namespace {

void checkShape(const Shape& shape) {
  checkRank(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == kBatch && axis != 0)
      fail("batch must stay the first axis, but the shape would be {}", toString(shape));
    if (shape[axis] != kBatch && shape[axis] < 1)
      fail("the shape {} has no elements", toString(shape));
  }
  if (elementCount(shape) > kMaxElements)
    fail("a tensor of shape {} is past the limit of {} elements", toString(shape), kMaxElements);
}

void checkSource(const Node& node) {
  const auto checkCount = [&](size_t count) {
    if (isBatched(node.shape) || static_cast<int64_t>(count) != elementCount(node.shape))
      fail("{} values do not fill the shape {}", count, toString(node.shape));
  };
  if (node.op == Op::Constant && !node.splat())
    checkCount(node.values->size());
  if (node.op == Op::Param && node.parameter.values)
    checkCount(node.parameter.values->size());
  if (node.op == Op::Param && isBatched(node.shape))
    fail("the parameter {} cannot have a batch axis", node.name);
  if (node.op == Op::Iota && node.axis >= node.rank())
    fail("{} has no axis {}", toString(node.shape), node.axis);
  if (node.op == Op::BatchSize && node.rank() != 0)
    fail("the batch size is a scalar, not {}", toString(node.shape));
}

bool isDefinedOn(Op op, DType dtype) {
  switch (op) {
  case Op::Xor:
  case Op::ShiftRight:
    return dtype == DType::I32;
  case Op::Exp:
  case Op::Expm1:
  case Op::Log:
  case Op::Log1p:
  case Op::Pow:
  case Op::Tanh:
  case Op::Sigmoid:
  case Op::Erf:
    return dtype == DType::F32;
  case Op::Neg:
  case Op::Abs:
  case Op::Sqrt:
  case Op::Div:
  case Op::Max:
  case Op::Min:
  case Op::ScatterAdd:
  case Op::Reduce:
  case Op::Contract:
    return isFloat(dtype);
  default:
    return infoOf(dtype).isComputed;
  }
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
}

void checkMap(const IndexMap& map, const Shape& operand, const Shape& domain) {
  if (map.size() != operand.size())
    fail("{} indices cannot read a tensor of shape {}", map.size(), toString(operand));
  for (size_t axis = 0; axis < map.size(); ++axis) {
    bool usesBatch = false;
    for (const Affine::Term& term : map[axis].terms()) {
      if (term.variable >= domain.size())
        fail("an index uses variable {} of only {}", term.variable, domain.size());
      usesBatch |= domain[term.variable] == kBatch;
    }
    if (usesBatch != (operand[axis] == kBatch) || (usesBatch && !map[axis].asVariable()))
      fail("the batch axis cannot be moved or sliced (reading {})", toString(operand));
  }
}

void checkMaps(const Node& node) {
  if (node.maps.size() != node.operands.size())
    fail("{} needs one index map for each operand", infoOf(node.op).name);
  if (node.op == Op::View && !node.reduction.empty())
    fail("a view reduces nothing");
  if (std::ranges::any_of(node.reduction, [](int64_t n) { return n < 1 && n != kBatch; }))
    fail("the reduction over {} is empty", toString(node.reduction));
  const Shape domain = node.domain();
  if (std::ranges::count(domain, kBatch) > 1)
    fail("{} cannot mix samples", infoOf(node.op).name);
  const bool isExtremum = node.combiner == Op::Max || node.combiner == Op::Min;
  if (node.combiner != Op::Add && (node.op != Op::Reduce || !isExtremum))
    fail("{} cannot combine with {}", infoOf(node.op).name, infoOf(node.combiner).name);
  for (size_t i = 0; i < node.maps.size(); ++i)
    checkMap(node.maps[i], node.operands[i]->shape, domain);
}

void checkReshape(const Node& node) {
  const Shape& from = node.operands[0]->shape;
  if (isBatched(from) != isBatched(node.shape) || elementCount(from) != elementCount(node.shape))
    fail("cannot reshape {} to {}", toString(from), toString(node.shape));
}

void checkConcat(const Node& node) {
  if (node.axis >= node.rank() || node.shape[node.axis] == kBatch)
    fail("cannot concatenate {} along axis {}", toString(node.shape), node.axis);
  int64_t total = 0;
  for (const Value operand : node.operands) {
    Shape rest = operand->shape;
    if (rest.size() == node.rank())
      total += std::exchange(rest[node.axis], node.shape[node.axis]);
    if (rest != node.shape)
      fail("cannot concatenate {} and {} along axis {}", toString(node.operands[0]->shape),
           toString(operand->shape), node.axis);
  }
  if (total != node.shape[node.axis])
    fail("the operands do not add up to {}", toString(node.shape));
}

bool takesIndices(Op op) {
  return op == Op::Gather || op == Op::ScatterAdd;
}

void checkIndexing(const Node& node) {
  const Shape& data = node.operands[0]->shape;
  const Shape& table = node.op == Op::Gather ? data : node.shape;
  const Shape& picked = node.op == Op::Gather ? node.shape : data;
  const Shape expected = gatheredShape(table, node.operands[1]->shape, node.axis);
  if (picked != expected)
    fail("the indices pick {} from {}, not {}", toString(expected), toString(table),
         toString(picked));
}

void checkOperandTypes(const Node& node) {
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Value operand = node.operands[i];
    ensure(operand && operand->graph == node.graph, "operands belong to their user's graph");
    if (takesIndices(node.op) && i == 1) {
      if (operand->dtype != DType::I32)
        fail("indices are i32, not {}", nameOf(operand->dtype));
    } else if (node.op != Op::Cast && operand->dtype != node.dtype) {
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
    int64_t& extent = result[skipped + axis];
    const bool movesBatch = shorter[axis] == kBatch && skipped != 0;
    if (movesBatch || (extent != 1 && shorter[axis] != 1 && extent != shorter[axis]))
      fail("the shapes {} and {} do not broadcast", toString(left), toString(right));
    if (extent == 1)
      extent = shorter[axis];
  }
  return result;
}

Shape gatheredShape(const Shape& table, const Shape& indices, size_t axis) {
  constexpr int64_t kLongestAxis = std::numeric_limits<int32_t>::max();
  if (table.size() != indices.size() || axis >= table.size() || table[axis] == kBatch)
    fail("indices of shape {} cannot pick along axis {} of {}", toString(indices), axis,
         toString(table));
  if (table[axis] > kLongestAxis)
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
  if (!isDefinedOn(node.op, node.dtype))
    fail("{} is not defined on {}", info.name, nameOf(node.dtype));
  const bool isExtremum = node.op == Op::Max || node.op == Op::Min || node.combiner != Op::Add;
  if (node.sharesTies && !isExtremum)
    fail("only a maximum or minimum has ties to share");
  checkOperandTypes(node);
  checkShape(node.shape);

  if (info.kind == OpKind::Source)
    checkSource(node);
  else if (info.kind == OpKind::Elementwise)
    checkElementwise(node);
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
