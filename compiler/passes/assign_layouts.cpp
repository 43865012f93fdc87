#include "passes/assign_layouts.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/lanes.h"
#include "schedule/matrix.h"
#include "schedule/reduction_order.h"
#include "schedule/stage.h"

#include <algorithm>
#include <map>

namespace nnc {
namespace {

/// Such a view spreads its operand out. Tiles settle its tests at compile time.
bool isMostlyFill(Value view) {
  return elementCount(plannedSample(view)) >= 2 * elementCount(plannedSample(view->operands[0]));
}

/// Whether the windows reach so far outside that a halo would dwarf the tensor.
bool overhangsFar(Value user, size_t operand) {
  constexpr int64_t kAlwaysAffordable = 64;
  const Dims shape = plannedShape(user->operands[operand]);
  const std::vector<Layout::Margin> overhang = overhangOf(user, operand);
  return std::ranges::any_of(allAxes(shape.size()), [&](size_t axis) {
    return overhang[axis].before + overhang[axis].after > 2 * shape[axis] + kAlwaysAffordable;
  });
}

bool needsSkew(Layout layout, const Dims& shape) {
  layout.skewed = false;
  const int64_t plain = stridesOf(layout, shape).size;
  layout.skewed = true;
  return stridesOf(layout, shape).size != plain;
}

class LayoutAssigner {
public:
  LayoutAssigner(const Graph& graph, const PassContext& context)
      : context_(context), consumers_(graph), isInvariant_(findInvariants(graph)) {
    for (const Value node : graph.nodes()) {
      if (node->storage == Storage::Inline || node->op == Op::Concat)
        continue;
      if (const Value anchor = anchorOf(node))
        windows_[anchor->id] =
            elementCount(plannedSample(anchor)) / elementCount(plannedSample(node));
      noteWantedLanes(node);
    }
  }

  Value replace(Rewriter& rewriter, Value old) {
    Value node = rewriter.copy(old);
    if (node->op == Op::Contract && node->operands[1]->layout.panel)
      node = withPanels(node, old);
    if (node->storage == Storage::Inline || node->layout.panel || consumers_.isPinned(old))
      return node;
    Layout layout = node->layout;
    if (layout.order.empty())
      layout.order = orderOf(node, old);
    if (layout.order == allAxes(node->rank()))
      layout.order.clear();
    if (!consumers_.isPart(old)) {
      addHalo(layout, old);
      layout.skewed = needsSkew(layout, plannedShape(node));
    }
    return stored(node, node->storage, layout);
  }

private:
  /// Where a stage's lanes are settled already, what it reads over and over should suit them.
  void noteWantedLanes(Value root) {
    const Value anchor = anchorOf(root);
    // The terms of an instruction are loaded as one.
    for (size_t i = 0; anchor && termsAtOnce(anchor) > 1 && i < anchor->maps[0].size(); ++i)
      if (anchor->maps[0][i].coefficient(anchor->domain().size() - 1) != 0)
        wantedLanes_[anchor->operands[0]->id] = i;
    std::optional<size_t> axis;
    if (anchor && anchor->op == Op::Contract && anchor->operands[1]->layout.panel)
      axis = chooseLanes(root, context_.target).axis;
    else if (!root->layout.order.empty())
      axis = root->layout.order.back();
    if (!axis)
      return;
    IndexSpace space;
    Point point(root->rank());
    point[*axis] = space.lane(2);
    for (const Use& use : usesOf(space, root, point))
      for (size_t i = 0; i < use.point.size(); ++i)
        if (use.count > 1 && space.laneStride(use.point[i]) == 1)
          wantedLanes_.emplace(use.node->id, i);
  }

  std::optional<size_t> innermostAxisOf(Value node, Value old) const {
    if (const auto wanted = wantedLanes_.find(old->id); wanted != wantedLanes_.end())
      return wanted->second;
    if (node->op != Op::Concat)
      return chooseLanes(node, context_.target, false).axis;
    // The parts are written in place. A product has no choice of lanes, so it comes before size.
    const Axes& order = std::ranges::max(node->operands, {}, [&](Value part) {
                          return std::pair(part->op == Op::Concat || anchorOf(part),
                                           plannedShape(part)[node->axis]);
                        })->layout.order;
    return order.empty() ? std::nullopt : std::optional(order.back());
  }

  Axes orderOf(Value node, Value old) const {
    const std::optional<size_t> innermost = innermostAxisOf(node, old);
    if (!innermost)
      return {};
    // Axes that a reshape is about to join stay together, so that it need not move anything.
    for (const Value user : consumers_.usersOf(old))
      if (user->op == Op::Reshape)
        for (const ReshapeGroup& group : reshapeGroups(node->shape, user->shape))
          if (group.from.back() == innermost)
            return movedLast(allAxes(node->rank()), group.from);
    return movedLast(allAxes(node->rank()), {*innermost});
  }

  /// A halo holds one value. Contractions get it, because their loops cannot afford tests.
  void addHalo(Layout& layout, Value old) const {
    std::vector<Value> users = consumers_.usersOf(old);
    std::ranges::sort(users, {}, [](Value u) { return std::pair(u->op != Op::Contract, u->id); });
    for (const Value user : users) {
      for (size_t i = 0; i < user->operands.size(); ++i) {
        if (user->operands[i] != old || !overhangs(user, i) || overhangsFar(user, i) ||
            (!layout.halo.empty() && layout.fill != user->outsideValue()) ||
            (user->op == Op::View && isMostlyFill(user)))
          continue;
        layout.fill = user->outsideValue();
        layout.halo.resize(old->rank());
        const std::vector<Layout::Margin> overhang = overhangOf(user, i);
        for (size_t axis = 0; axis < overhang.size(); ++axis)
          layout.halo[axis] = {std::max(layout.halo[axis].before, overhang[axis].before),
                               std::max(layout.halo[axis].after, overhang[axis].after)};
      }
    }
  }

  int64_t panelWidth(Value product, int64_t window, bool isPackedAhead) const {
    const Target& target = context_.target;
    if (const std::optional<int64_t> width = panelForSkipping(product, target);
        width && isPackedAhead && window == 1)
      return *width;
    if (context_.servesSeveralTargets) // Each target's tile takes several of these, or part of one.
      return kCacheLineFloats;
    return bestPanelWidth(product, window, target);
  }

  /// The contraction with its second operand in the order in which the loops read it.
  Value withPanels(Value node, Value old) const {
    const Value operand = node->operands[1];
    const PlainOperand plain = plainOperand(node, 1);
    const size_t panelAxis = operand->layout.panel->axis;
    const int64_t depth = operand->layout.panel->depth;
    const auto [loops, unrolled] = reductionOrderOf(node);
    Axes reduced;
    for (const size_t k : joined(loops, unrolled))
      if (dependsOn(plain.map, node->rank() + k))
        reduced.push_back(plain.axisOf(node->rank() + k));

    Layout layout{.order = movedLast(allAxes(operand->rank()), reduced)};
    const bool isPackedAhead = context_.packsAhead && isInvariant_[old->operands[1]->id];
    // Packing writes to many rows at once, which matters only if it happens in every call.
    layout.skewed = !isPackedAhead;
    const int64_t width = panelWidth(node, windows_.at(old->id), isPackedAhead);
    const int64_t columns = plannedShape(operand)[panelAxis];
    const bool padsWeights = columns % width != 0;
    if (std::ranges::count(reduced, panelAxis) != 0 ||
        (padsWeights && isPackedAhead && context_.optimization == Optimization::Size)) {
      layout.order = movedLast(layout.order, {panelAxis});
      layout.panel = {panelAxis, columns, depth};
    } else {
      std::erase(layout.order, panelAxis);
      layout.order.insert(layout.order.begin(), panelAxis);
      layout.panel = {panelAxis, width, depth};
    }
    return node->graph->add(*node, {node->operands[0], stored(operand, operand->storage, layout)});
  }

  const PassContext& context_;
  Consumers consumers_;
  std::vector<bool> isInvariant_;
  /// By the id of an anchor: how many of its elements go into one of its stage's.
  std::map<size_t, int64_t> windows_;
  /// By node id: the axis that a consumer wants innermost.
  std::map<size_t, size_t> wantedLanes_;
};

} // namespace

Graph assignLayouts(const Graph& graph, const PassContext& context) {
  LayoutAssigner assigner(graph, context);
  return rewrite(graph,
                 [&](Rewriter& rewriter, Value old) { return assigner.replace(rewriter, old); });
}

} // namespace nnc
