#include "frontend/onnx/sample_offsets.h"

#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>

namespace nnc::onnx {
namespace {

/// The elements for the sample at position `b` are those of `first`, plus `b * step`.
struct Offsets {
  Extent step;
  /// With 1 in place of the batch.
  Value first;
  /// The range of `first`.
  Extent least;
  Extent most;

  bool isOneNumber() const { return step == 0 && least == most; }
};

Shape forOneSample(Shape shape) {
  std::ranges::replace(shape, kBatch, Extent(1));
  return shape;
}

Shape withoutOnes(Shape shape) {
  std::erase(shape, Extent(1));
  return shape;
}

bool hasPlainBatchAtMost(const Shape& shape) {
  return std::ranges::count(shape, kBatch) <= 1 &&
         !productOf(forOneSample(shape)).dependsOn(kBatchName);
}

/// Whether a view only reorders axes and repeats elements.
bool onlyBroadcasts(Value view) {
  const IndexMap all = variables(view->rank());
  const Shape& from = view->operands[0]->shape;
  return std::ranges::all_of(allAxes(from.size()), [&](size_t axis) {
    const auto variable = std::ranges::find(all, view->maps[0][axis]);
    return variable == all.end() ? view->maps[0][axis] == Affine(0) && from[axis] == 1
                                 : view->shape[variable - all.begin()] == from[axis];
  });
}

/// `a` and `b` are those of the first and the last operand.
std::optional<Offsets> combined(Value node, const Offsets& a, const Offsets& b) {
  const bool keepsAxes =
      node->op == Op::Reshape && withoutOnes(node->shape) == withoutOnes(node->operands[0]->shape);
  if (keepsAxes || (node->op == Op::View && onlyBroadcasts(node)) ||
      (node->op == Op::Cast && infoOf(node->dtype).digits >= infoOf(DType::I32).digits))
    return a;
  if (node->op == Op::Add)
    return Offsets{a.step + b.step, {}, a.least + b.least, a.most + b.most};
  const auto& [scaled, factor] = b.isOneNumber() ? std::tie(a, b) : std::tie(b, a);
  if (node->op != Op::Mul || !factor.isOneNumber() || !isAlwaysAtMost(0, factor.least))
    return std::nullopt;
  const Extent& by = factor.least;
  return Offsets{scaled.step * by, {}, scaled.least * by, scaled.most * by};
}

std::optional<Offsets> offsetsOf(Value node, Folder& folder, int& nodesLeft) {
  if (--nodesLeft < 0 || !isInteger(node->dtype) || !hasPlainBatchAtMost(node->shape))
    return std::nullopt;
  if (folder.isKnown(node)) {
    const auto [least, most] = std::ranges::minmax(folder.numbersOf(node));
    return Offsets{0, node, extentOf(least), extentOf(most)};
  }
  if (const std::optional<Extent> size = folder.singleExtentOf(node))
    return size->dependsOn(kBatchName) ? std::nullopt
                                       : std::optional(Offsets{0, node, *size, *size});
  std::optional<Offsets> result;
  std::vector<Offsets> operands;
  std::vector<Value> firsts;
  for (const Value operand : node->operands) {
    const std::optional<Offsets> offsets = offsetsOf(operand, folder, nodesLeft);
    if (!offsets)
      return std::nullopt;
    firsts.push_back(operands.emplace_back(*offsets).first);
  }
  if (node->op == Op::Iota)
    result = {node->shape[node->axis] == kBatch ? 1 : 0,
              {},
              0,
              forOneSample(node->shape)[node->axis] - 1};
  else if (!operands.empty())
    result = combined(node, operands.front(), operands.back());
  if (!result)
    return std::nullopt;
  Operation operation = *node;
  operation.shape = forOneSample(node->shape);
  result->first = node->graph->add(std::move(operation), std::move(firsts));
  return result;
}

} // namespace

Value indicesWithinSample(Value indices, const Extent& size, Folder& folder) {
  if (!isBatched(indices->shape) || folder.readsInputs(indices))
    return {};
  int nodesLeft = 256; // Exporters need a few for each axis.
  const std::optional<Offsets> offsets = offsetsOf(indices, folder, nodesLeft);
  const bool staysWithin = offsets && offsets->step == size && isAlwaysAtMost(0, offsets->least) &&
                           isAlwaysAtMost(offsets->most + 1, size);
  return staysWithin ? withoutAxes(offsets->first, {0}) : Value();
}

Value pointsWithinSample(Value points, Folder& folder) {
  if (points->op != Op::Concat || points->axis + 1 != points->rank() ||
      points->operands[0]->shape.back() != 1 ||
      !indicesWithinSample(points->operands[0], 1, folder))
    return {};
  return concat({points->operands.begin() + 1, points->operands.end()}, points->axis);
}

} // namespace nnc::onnx
