#include "loops/tile_evaluator.h"

#include "loops/element_access.h"
#include "loops/table_index.h"
#include "loops/vector_math.h"
#include "support/error.h"

#include <algorithm>
#include <set>

namespace nnc::loops {
namespace {

std::vector<Point> everyTap(Value node) {
  return allTaps(node, allAxes(node->reduction.size()), Point(node->reduction.size()));
}

/// The points to compute along with one. All rows of a transform read the same inputs and share
/// partial sums, which then need not stay in registers.
std::vector<Point> siblingsOf(Value node, const Point& point) {
  const std::optional<size_t> row =
      isTransform(node) ? node->maps[1][0].asVariable() : std::nullopt;
  if (!row || *row >= point.size() || !point[*row].isConstant() || dependsOn(node->maps[0], *row))
    return {point};
  std::vector<Point> siblings(node->shape[*row].fixed(), point);
  for (size_t i = 0; i < siblings.size(); ++i)
    siblings[i][*row] = static_cast<int64_t>(i);
  return siblings;
}

std::optional<Number> constantAt(Value node, const Point& point) {
  if (node->op != Op::Constant || node->splat())
    return node->splat();
  const Index offset = rowMajorPosition(point, fixed(node->shape));
  if (!offset.isConstant())
    return std::nullopt;
  return (*node->values)[offset.constant()];
}

} // namespace

std::vector<Point> allTaps(Value node, const Axes& variables, const Point& taps) {
  std::vector<Point> combinations{taps};
  for (const size_t variable : variables) {
    std::vector<Point> longer;
    for (Point& combination : combinations) {
      for (int64_t value = 0; value < node->reduction[variable].fixed(); ++value) {
        combination[variable] = value;
        longer.push_back(combination);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

std::vector<Point> TileEvaluator::pointsOf(Value anchor, std::vector<Point> points) {
  std::map<size_t, std::vector<Point>> wanted{{root_->id, std::move(points)}};
  std::set<std::pair<size_t, Point>> seen;
  const std::vector<Value> nodes = nodesOfStage(root_);
  for (auto node = nodes.rbegin(); *node != anchor; ++node)
    for (const Point& point : wanted[(*node)->id])
      for (const Point& taps : everyTap(*node))
        for (size_t i = 0; i < (*node)->operands.size(); ++i)
          if (const size_t operand = (*node)->operands[i]->id; !isBuffer((*node)->operands[i]))
            if (Read read = locate(*node, i, joined(point, taps));
                !read.isOutside && seen.emplace(operand, read.point).second)
              wanted[operand].push_back(std::move(read.point));
  return wanted[anchor->id];
}

TileEvaluator::Read TileEvaluator::locate(Value node, size_t operand, const Point& point) {
  IndexSpace& space = builder_.space();
  const Value tensor = node->operands[operand];
  Read read{operandPoint(space, node, operand, point)};
  const std::vector<Layout::Margin> overhang = overhangOf(node, operand);
  for (size_t axis = 0; axis < overhang.size(); ++axis) {
    const Layout::Margin halo = tensor->layout.fill == node->outsideValue()
                                    ? tensor->layout.margin(axis)
                                    : Layout::Margin{};
    const Interval inside{0, plannedShape(tensor)[axis] - 1};
    const Interval values = space.range(read.point[axis]);
    if (overhang[axis].before <= halo.before && overhang[axis].after <= halo.after)
      continue;
    if (!tensor->shape[axis].isFixed() && overhang[axis].after > 0)
      read.guards.push_back(
          builder_.before(read.point[axis], builder_.extent(tensor->shape[axis])));
    if (inside.contains(values))
      continue;
    read.isOutside |= values.high < inside.low || values.low > inside.high;
    read.guards.push_back({read.point[axis], inside});
    read.point[axis] = space.clamp(read.point[axis], inside);
  }
  return read;
}

Register TileEvaluator::valueAt(Value node, const Point& point) {
  if (const std::optional<Number> number = constantAt(node, point))
    return builder_.constant(*number, node->dtype);
  if (const auto known = known_.find({node->id, point}); known != known_.end())
    return known->second;
  if (const auto place = places_.find({node->id, point}); place != places_.end())
    return known_[{node->id, point}] = builder_.load(place->second, false);
  if (isLoaded(node))
    return known_[{node->id, point}] = load(node, point);
  for (const Point& sibling : siblingsOf(node, point))
    if (!known_.contains({node->id, sibling}))
      define(node, sibling, compute(node, sibling));
  return known_.at({node->id, point});
}

Register TileEvaluator::operandAt(Value node, size_t operand, const Point& point) {
  const Read read = locate(node, operand, point);
  const Value tensor = node->operands[operand];
  if (read.isOutside)
    return builder_.constant(node->outsideValue(), tensor->dtype);
  Register value = valueAt(tensor, read.point);
  for (const Guard& guard : read.guards)
    value = builder_.select(guard, value, builder_.constant(node->outsideValue(), tensor->dtype));
  return value;
}

Register TileEvaluator::termsAt(Value node, size_t operand, Point point) {
  const Value tensor = node->operands[operand];
  const int64_t count = node->reduction.back().fixed();
  const auto at = [&](int64_t term) -> const Point& {
    point.back() = term;
    return point;
  };
  std::vector<Read> reads;
  reads.reserve(count);
  for (int64_t term = 0; term < count; ++term)
    reads.push_back(locate(node, operand, at(term)));
  const auto isInPlace = [&](size_t term) {
    return reads[term].guards.empty() &&
           buffers_.access(tensor, reads[term].point).offset ==
               buffers_.access(tensor, reads[0].point).offset + static_cast<int64_t>(term);
  };
  if (isLoaded(tensor) && !buffers_.isTight(tensor) &&
      std::ranges::all_of(allAxes(reads.size()), isInPlace)) {
    const auto [known, isNew] = knownTerms_.try_emplace({tensor->id, reads[0].point});
    if (isNew)
      known->second = builder_.loadWords(buffers_.access(tensor, reads[0].point), count,
                                         tensor->layout.panel && buffers_.mayOverread(tensor));
    return known->second;
  }
  std::vector<Register> terms;
  terms.reserve(count);
  for (int64_t term = 0; term < count; ++term)
    terms.push_back(operandAt(node, operand, at(term)));
  return emitWord(builder_, terms);
}

Register TileEvaluator::load(Value node, const Point& point) {
  return loadElement(builder_, buffers_, node, point);
}

Register TileEvaluator::compute(Value node, const Point& point) {
  if (node->op == Op::Iota)
    return builder_.indexValue(point[node->axis], node->dtype);
  if (node->op == Op::Size)
    return builder_.indexValue(builder_.space().valueOf(node->extent), node->dtype);
  if (node->op == Op::View || node->op == Op::Reshape)
    return operandAt(node, 0, point);
  if (node->op == Op::Gather)
    return gather(node, point);
  if (node->op == Op::Checked) // Unless its estimate was defined in its place.
    return operandAt(node, checked::kExact, point);
  if (node->kind() == OpKind::Reduction)
    return computeUnrolled(node, point);
  ensure(node->kind() == OpKind::Elementwise, "concatenations and scatters are stored");
  std::vector<Register> operands;
  operands.reserve(node->operands.size());
  for (size_t i = 0; i < node->operands.size(); ++i)
    operands.push_back(operandAt(node, i, point));
  return emitElementwise(builder_, node->op, operands, node->dtype);
}

Register TileEvaluator::gather(Value node, const Point& point) {
  const Value table = node->operands[0];
  const auto [isInside, index] = tableIndex(builder_, operandAt(node, 1, point),
                                            {0, builder_.extent(table->shape[node->axis])});
  const Point source = operandPoint(builder_.space(), node, 0, point);
  builder_.bind(source[node->axis], index);
  return builder_.compute(Opcode::Select,
                          {isInside, valueAt(table, source), builder_.constant(0, node->dtype)});
}

Register TileEvaluator::computeUnrolled(Value node, const Point& point) {
  ensure(!needsLoop(node), "a stage has one reduction that needs a loop");
  std::vector<ScaledTerm> scaled;
  std::optional<Register> total;
  for (const Point& taps : everyTap(node)) {
    const Point at = joined(point, taps);
    const std::optional<double> coefficient =
        node->op == Op::Contract ? constantAt(node->operands[1], locate(node, 1, at).point)
                                 : std::nullopt;
    if (coefficient) {
      // A term outside the operand stays in the sum as a zero. Whether that is known here depends
      // on the schedule, and leaving it out would group the others differently.
      scaled.push_back(*coefficient != 0 ? ScaledTerm{*coefficient, operandAt(node, 0, at)}
                                         : ScaledTerm{});
      continue;
    }
    Register term = operandAt(node, 0, at);
    if (node->op == Op::Contract)
      term = builder_.compute(Opcode::Mul, {term, operandAt(node, 1, at)});
    if (!total)
      total = term;
    else if (node->combiner == Op::Max && node->operands[0] == finite_)
      total = builder_.compute(Opcode::Select,
                               {builder_.compute(Opcode::Less, {*total, term}), term, *total});
    else
      total = builder_.compute(opcodeOf(node->combiner), {*total, term});
  }
  return total ? *total : emitLinearCombination(builder_, scaled, node->dtype);
}

void TileEvaluator::scoped(const std::function<void()>& emit) {
  auto outer = std::pair(known_, knownTerms_);
  emit();
  std::tie(known_, knownTerms_) = std::move(outer);
}

} // namespace nnc::loops
