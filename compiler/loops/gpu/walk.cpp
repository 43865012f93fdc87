#include "loops/gpu/walk.h"

#include "graph/access.h"
#include "target/gpu/gpu.h"

namespace nnc::loops::gpu {

Walk::Walk(KernelBuilder& builder, const Axes& variables, const Shape& domain)
    : builder_(builder), variables_(variables) {
  for (const Extent& extent : pick(domain, variables)) {
    count_ = builder.space().product(count_, extents_.emplace_back(builder.extent(extent)));
    fixedRun_ = extent.isFixed() ? fixedRun_ * extent.fixed() : 1;
  }
  planned_ = builder.space().range(count_).high;
}

int64_t Walk::widestRun() const {
  return Gpu::widestRunIn(fixedRun_);
}

Point Walk::at(Point point, const Index& position) const {
  const Point digits = builder_.space().unflatten(position, extents_);
  for (size_t i = 0; i < digits.size(); ++i)
    point[variables_[i]] = digits[i];
  return point;
}

Index Walk::positionOf(const Point& point) const {
  return builder_.space().flatten(pick(point, variables_), extents_);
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
