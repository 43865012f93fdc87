#include "schedule/schedule.h"

#include <algorithm>

namespace nnc {

const Tiling& StageSchedule::tilingFor(const Dims& extents) const {
  const auto covers = [&](const Tiling& tiling) {
    return std::ranges::equal(tiling.extents, extents, std::greater_equal());
  };
  return *std::ranges::min_element(tilings, {}, [&](const Tiling& tiling) {
    return covers(tiling) ? elementCount(tiling.extents) : INT64_MAX;
  });
}

} // namespace nnc
