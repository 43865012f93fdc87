#include "frontend/onnx/tensor.h"

#include "graph/build.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>

namespace nnc::onnx {
namespace {

/// Past this many pieces, `taken` reads through a table of indices, which is less code.
constexpr size_t kMaxPieces = 16;

/// Indices at equal distances.
struct Run {
  int64_t start;
  int64_t count = 1;
  int64_t step = 1;
};

std::vector<Run> runsOf(const Integers& indices) {
  std::vector<Run> runs;
  for (const int64_t index : indices) {
    if (!runs.empty() && runs.back().count == 1)
      runs.back().step = index - runs.back().start;
    if (!runs.empty() && index == runs.back().start + runs.back().count * runs.back().step)
      ++runs.back().count;
    else
      runs.push_back({index});
  }
  return runs;
}

} // namespace

Tensor::Tensor(Value value)
    : shape(value->shape), type(value->dtype),
      value(isHalf(type) ? cast(value, DType::F32) : value) {}

bool isEmpty(const Shape& shape) {
  return std::ranges::count(shape, Extent(0)) != 0;
}

Shape checkedShape(Extents extents) {
  checkRank(extents.size());
  for (const Extent& extent : extents)
    if (isAlwaysAtMost(extent, -1) || isAlwaysAtMost(kMaxElements + 1, extent))
      fail("an axis cannot have the size {}", toString(extent));
  return extents;
}

int64_t wholeNumber(Number number) {
  if (number != std::trunc(number) || std::abs(number) > kMaxElements)
    fail("expected a whole number of at most {}, but found {}", kMaxElements, number);
  return static_cast<int64_t>(number);
}

Integers wholeNumbers(const Elements& numbers) {
  Integers integers(numbers.size());
  std::ranges::transform(numbers, integers.begin(), wholeNumber);
  return integers;
}

Extent extentOf(Number number) {
  return convertedTo(DType::I64, number) == number ? static_cast<int64_t>(number)
                                                   : wholeNumber(number);
}

size_t axisIn(size_t rank, int64_t axis) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    fail("a tensor with {} axes has no axis {}", rank, axis);
  return floorMod(axis, count);
}

Axes axesIn(size_t rank, const Integers& axes) {
  Axes result;
  for (const int64_t axis : axes) {
    if (std::ranges::count(result, axisIn(rank, axis)) != 0)
      fail("axis {} is named twice", axis);
    result.push_back(axisIn(rank, axis));
  }
  return result;
}

Value asFloat(Value x) {
  return isFloat(x->dtype) ? x : cast(x, DType::F64);
}

Value taken(Value x, size_t axis, const Integers& indices) {
  const std::vector<Run> runs = runsOf(indices);
  if (runs.size() > kMaxPieces)
    return take(x, axis, indices);
  std::vector<Value> pieces;
  pieces.reserve(runs.size());
  for (const Run& run : runs)
    pieces.push_back(stridedSlice(x, axis, run.start, run.count, run.step));
  return concat(pieces, axis);
}

} // namespace nnc::onnx
