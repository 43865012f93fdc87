#pragma once

#include "driver/pictures/picture.h"
#include "graph/tensor_type.h"

#include <functional>

/// How numbers become pixels.
namespace nnc {

/// Row-major values that live elsewhere.
struct TensorView {
  Dims shape;
  const float* data = nullptr;

  std::span<const float> values() const { return {data, data + elementCount(shape)}; }
  /// One slice along the first axis.
  TensorView operator[](int64_t index) const;
};

/// Without the batch axis, which an ONNX model may have fixed at 1.
Dims sampleShapeOf(const Shape& shape);

/// The values that are drawn black and white.
struct Shading {
  /// Zero is mid grey, and the largest magnitude is black or white.
  static Shading aroundZero(const TensorView& tensor);
  /// Likewise, but rare peaks are clipped, or they would leave all else grey.
  static Shading aroundZeroWithoutPeaks(const TensorView& tensor);
  static Shading fullRange(const TensorView& tensor);

  uint8_t operator()(float value) const;

  double black = 0;
  double white = 0;
};

/// A pixel for each value. A vector is a row, a matrix is grey, and three matrices are red, green
/// and blue. Any other stack of matrices is a mosaic.
Picture tileOf(const TensorView& tensor, Shading shading);

/// A strip across the sheet, with as many tiles as there was room for.
struct Band {
  Picture picture;
  int64_t tiles = 0;
};

/// Lays out `count` tiles of one size, enlarged as far as they fit.
Band bandOf(int64_t count, const std::function<Picture(int64_t)>& drawTile);

} // namespace nnc
