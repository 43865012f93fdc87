#include "loops/gpu/walk.h"

#include "graph/access.h"
#include "target/gpu/gpu.h"

namespace nnc::loops::gpu {

Walk::Walk(KernelBuilder& builder, const Axes& variables, const Shape& domain)
    : builder_(builder), variables_(variables) {
  const Shape shape = pick(domain, variables);
  for (const Extent& extent : shape) {
    extents_.push_back(builder.space().range(builder.extent(extent)).high);
    perSample_ *= extent == kBatch ? 1 : extents_.back();
  }
  planned_ = elementCount(extents_);
  count_ = builder.extent(isBatched(shape) ? kBatch : 1) * perSample_;
}

int64_t Walk::widestRun() const {
  return Gpu::widestRunIn(perSample_);
}

Point Walk::at(Point point, const Index& position) const {
  // An axis of extent 1 takes no overflow, so that a position past the end changes nothing there.
  Axes moving = allAxes(extents_.size());
  std::erase_if(moving, [&](size_t i) { return extents_[i] == 1; });
  const Point digits = builder_.space().unflatten(position, pick(extents_, moving));
  for (size_t i = 0; i < moving.size(); ++i)
    point[variables_[moving[i]]] = digits[i];
  return point;
}

Index Walk::positionOf(const Point& point) const {
  return builder_.space().recombined(rowMajorPosition(pick(point, variables_), extents_));
}

Guard Walk::has(const Index& run, int64_t length) const {
  const Index last = builder_.space().quotient(count_, length) - 1;
  const Interval runs{0, planned_ / length - 1};
  return {last.isConstant() ? run : last - run, runs};
}

Index Walk::clamped(const Index& run, int64_t length) const {
  IndexSpace& space = builder_.space();
  const Interval runs{0, planned_ / length - 1};
  if (count_.isConstant())
    return space.clamp(run, runs);
  const Index nearest = space.min(run, space.quotient(count_, length) - 1);
  // As a variable of its own it has the range that the index space cannot see in the difference.
  return builder_.indexOf(builder_.indexValue(nearest, DType::I32), runs);
}

} // namespace nnc::loops::gpu
