#include "driver/pictures/layer_bands.h"

#include <algorithm>
#include <numeric>

namespace nnc {
namespace {

/// A part of a tensor.
struct Box {
  Dims start;
  Dims shape;
};

/// The smallest box that has all channels and every value but zeros; all of a tensor of zeros.
Box supportOf(const TensorView& tensor) {
  const size_t rank = tensor.shape.size();
  Dims first = tensor.shape;
  Dims last(rank);
  const int64_t width = tensor.shape.back();
  const auto include = [&](const float& value) {
    const Dims position = positionOf(&value - tensor.data, tensor.shape);
    for (size_t axis = 1; axis < rank; ++axis) {
      first[axis] = std::min(first[axis], position[axis]);
      last[axis] = std::max(last[axis], position[axis]);
    }
  };
  const auto isSet = [](float value) { return value != 0; };
  for (int64_t offset = 0; offset < std::ssize(tensor.values()); offset += width) {
    const std::span row(tensor.data + offset, width);
    if (const auto left = std::ranges::find_if(row, isSet); left != row.end()) {
      include(*left);
      include(*std::find_if(row.rbegin(), row.rend(), isSet));
    }
  }
  Box box{Dims(rank), tensor.shape};
  for (size_t axis = 1; axis < rank && first[axis] <= last[axis]; ++axis) {
    box.start[axis] = first[axis];
    box.shape[axis] = last[axis] - first[axis] + 1;
  }
  return box;
}

/// Grows the boxes around their centres to one shape, within a tensor of shape `whole`.
void growAlike(std::vector<Box>& boxes, const Dims& whole) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    int64_t extent = 0;
    for (const Box& box : boxes)
      extent = std::max(extent, box.shape[axis]);
    for (Box& box : boxes) {
      const int64_t centred = box.start[axis] - (extent - box.shape[axis]) / 2;
      box.start[axis] = std::clamp<int64_t>(centred, 0, whole[axis] - extent);
      box.shape[axis] = extent;
    }
  }
}

Picture croppedTile(const TensorView& tensor, const Box& box, Shading shading) {
  const Dims strides = rowMajorStrides(tensor.shape);
  const float* corner =
      tensor.data + std::inner_product(strides.begin(), strides.end(), box.start.begin(), 0L);
  std::vector<float> values(elementCount(box.shape));
  for (int64_t offset = 0; offset < std::ssize(values); offset += box.shape.back()) {
    const Dims position = positionOf(offset, box.shape);
    std::copy_n(corner + std::inner_product(strides.begin(), strides.end(), position.begin(), 0L),
                box.shape.back(), &values[offset]);
  }
  return tileOf({box.shape, values.data()}, shading);
}

} // namespace

Band drawFilters(const TensorView& filters) {
  const bool areNumbers = filters[0].values().size() == 1;
  const Shading shared = areNumbers ? Shading::aroundZero(filters) : Shading{};
  return bandOf(filters.shape[0], [&](int64_t i) {
    return tileOf(filters[i], areNumbers ? shared : Shading::aroundZero(filters[i]));
  });
}

Band drawFeatureMaps(const TensorView& features) {
  const Shading shared = Shading::fullRange(features);
  if (features.shape.size() == 2)
    return {bandOf(1, [&](int64_t) { return tileOf(features, shared); }).picture,
            features.shape[0]};
  const bool areNumbers = features[0].values().size() == 1;
  return bandOf(features.shape[0], [&](int64_t i) {
    TensorView map = features[i];
    map.shape.insert(map.shape.begin(), 1); // One channel, so that a depth of 3 is not colour.
    return tileOf(map, areNumbers ? shared : Shading::fullRange(map));
  });
}

std::vector<int64_t> strongestActivations(const TensorView& features, size_t count) {
  std::vector<int64_t> offsets;
  for (int64_t channel = 0; channel < features.shape[0]; ++channel) {
    const std::span<const float> map = features[channel].values();
    offsets.push_back(&*std::ranges::max_element(map) - features.data);
  }
  std::ranges::sort(offsets, {}, [&](int64_t at) { return std::pair(-features.data[at], at); });
  offsets.resize(std::min(count, offsets.size()));
  return offsets;
}

Band drawProjections(const TensorView& input, const TensorView& projections) {
  std::vector<Box> boxes;
  boxes.reserve(projections.shape[0]);
  for (int64_t i = 0; i < projections.shape[0]; ++i)
    boxes.push_back(supportOf(projections[i]));
  growAlike(boxes, input.shape);
  const Shading inputShading = Shading::fullRange(input);
  return bandOf(projections.shape[0], [&](int64_t i) {
    const std::array pair = {
        croppedTile(input, boxes[i], inputShading),
        croppedTile(projections[i], boxes[i], Shading::aroundZeroWithoutPeaks(projections[i]))};
    return arrange(pair, 1, 0);
  });
}

Dims positionOf(int64_t offset, const Dims& shape) {
  Dims position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    position[axis] = offset % shape[axis];
  return position;
}

} // namespace nnc
