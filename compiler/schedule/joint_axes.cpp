#include "schedule/joint_axes.h"

#include "graph/access.h"

#include <algorithm>

namespace nnc {
namespace {

const Extent& extentOf(const MemberGraph& graph, const JointAxis& axis) {
  return graph.rootOf(axis.begin()->first)->shape[axis.begin()->second];
}

/// Whether a block of the reader reads only that block of what the writer writes to `tensor`.
bool isAligned(const MemberGraph& graph, const JointAxis& axis, size_t reader, size_t writer,
               Value tensor) {
  const Value written = graph.rootOf(writer);
  const Read& read = *std::ranges::find(*graph.readsOf(reader), tensor, &Read::tensor);
  return tensor->shape == written->shape && read.alignedAxis[axis.at(reader)] == axis.at(writer) &&
         (written->layout.halo.empty() || blocksOwnTheirHalo(written, {axis.at(writer)}));
}

bool keepsBlocksApart(const MemberGraph& graph, const JointAxis& axis) {
  for (const auto& [member, own] : axis)
    for (const auto& [earlier, tensor] : graph.dependencesOf(member)) {
      if (!axis.contains(earlier))
        continue;
      const bool isWrittenFirst = tensor == graph.rootOf(earlier);
      if (!(isWrittenFirst ? isAligned(graph, axis, member, earlier, tensor)
                           : isAligned(graph, axis, earlier, member, tensor)))
        return false;
    }
  return true;
}

} // namespace

std::vector<JointAxis> axesOf(const MemberGraph& graph, size_t member) {
  const Value root = graph.rootOf(member);
  std::vector<JointAxis> axes;
  for (const size_t axis : root->layout.orderFor(root->rank()))
    if (plannedShape(root)[axis] > 1)
      axes.push_back({{member, axis}});
  return axes;
}

std::vector<JointAxis> commonAxes(const MemberGraph& graph, const std::vector<JointAxis>& axes,
                                  std::vector<JointAxis> others) {
  std::vector<JointAxis> common;
  for (const JointAxis& axis : axes)
    for (auto other = others.begin(); other != others.end(); ++other) {
      JointAxis both = axis;
      both.insert(other->begin(), other->end());
      if (extentOf(graph, axis) == extentOf(graph, *other) && keepsBlocksApart(graph, both)) {
        common.push_back(std::move(both));
        others.erase(other);
        break;
      }
    }
  return common;
}

JointLoops loopsAlong(const MemberGraph& graph, const MemberSet& set,
                      std::vector<JointAxis>& axes) {
  // The batch comes first, and the others as they lie in the largest result.
  const size_t largest =
      std::ranges::max(set, {}, [&](size_t member) { return plannedBytes(graph.rootOf(member)); });
  const Value root = graph.rootOf(largest);
  const Axes order = root->layout.orderFor(root->rank());
  std::ranges::sort(axes, {}, [&](const JointAxis& axis) {
    return std::pair(extentOf(graph, axis) != kBatch, std::ranges::find(order, axis.at(largest)));
  });

  JointLoops loops;
  for (const JointAxis& axis : axes)
    loops.extents.push_back(plannedShape(root)[axis.at(largest)]);
  for (const size_t member : set) {
    JointLoops::Part& part = loops.parts.emplace_back();
    part.isLocal = graph.isLocal(member, set);
    for (const JointAxis& axis : axes)
      part.axes.push_back(axis.at(member));
  }
  return loops;
}

} // namespace nnc
