#pragma once

#include "driver/pictures/tiles.h"

/// The bands of a layer's picture. Tensors hold one sample, and have no batch axis.
namespace nnc {

/// A tile for each slice along the first axis.
Band drawFilters(const TensorView& filters);

/// A tile for each channel. The channels of a 1-D layer are the rows of one tile.
Band drawFeatureMaps(const TensorView& features);

/// The offset of the greatest value in each of the `count` channels that have the greatest.
std::vector<int64_t> strongestActivations(const TensorView& features, size_t count);

/// Each projection, cropped to where it is not zero, below the same part of `input`.
Band drawProjections(const TensorView& input, const TensorView& projections);

/// The index along each axis of the element at a row-major offset.
Dims positionOf(int64_t offset, const Dims& shape);

} // namespace nnc
