#include "passes/stream_memory.h"

#include "graph/access.h"
#include "graph/build.h"
#include "passes/stream.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

/// Leaves room in an I32 for the elements of a piece.
constexpr int64_t kFarFromTheStart = int64_t{1} << 30;

Axes inverseOf(const Axes& order) {
  Axes inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i)
    inverse[order[i]] = i;
  return inverse;
}

} // namespace

size_t batchAxisOf(const Shape& shape) {
  const auto batch = std::ranges::find(shape, kBatch);
  if (batch == shape.end())
    fail("each sample is a stream with its own state, but {} has no batch axis", toString(shape));
  return batch - shape.begin();
}

Value StreamMemory::remember(const Shape& shape, DType dtype,
                             const std::function<Value(Value)>& next) {
  const std::string name = fmt::format("stream:{}", states_.size());
  states_.push_back(name);
  const Value state = input(graph_, name, shape, dtype);
  const Value after = next(state);
  graph_.results.push_back({.name = nextStateName(name), .value = after});
  return state;
}

Value StreamMemory::recall(const Piece& piece, int64_t count) {
  Value& all = recalled_[{piece.value->id, count}];
  if (all)
    return all;
  // Kernels want the channels innermost, so the state keeps them there.
  const size_t batch = batchAxisOf(piece.value->shape);
  Axes order = allAxes(piece.value->rank());
  std::erase_if(order, [&](size_t axis) { return axis == batch || axis == piece.axis; });
  order = joined({batch, piece.axis}, order);
  Shape shape = pick(piece.value->shape, order);
  shape[1] = count;
  remember(shape, piece.value->dtype, [&](Value history) {
    all = concat({permute(history, inverseOf(order)), piece.value}, piece.axis);
    return permute(slice(all, piece.axis, piece.length(), count), order);
  });
  return all;
}

Value StreamMemory::indicesOf(const Piece& piece, int64_t history) {
  if (!counter_)
    counter_ = remember({kBatch}, DType::I64, [&](Value before) {
      return before + sizeValue(graph_, steps_, DType::I64);
    });
  const auto perStep = static_cast<double>(exactQuotient(piece.length(), steps_)->fixed());
  Shape shape(piece.value->rank(), 1);
  Shape ofStreams = shape;
  shape[piece.axis] = piece.length() + history;
  ofStreams[batchAxisOf(piece.value->shape)] = kBatch;
  const Value start = cast(minimum(counter_ * perStep, kFarFromTheStart), DType::I32);
  return iota(graph_, shape, piece.axis, DType::I32) +
         (reshape(start, ofStreams) - static_cast<double>(history + piece.delay));
}

Value StreamMemory::withHistory(const Piece& piece, int64_t count, int64_t first, double outside) {
  const Value all = count == 0 ? piece.value : recall(piece, count);
  const int64_t streamed = piece.prefixLength();
  const bool startsWithZeros =
      (!piece.prefix || piece.prefix->splat() == 0) && (first >= 0 || outside == 0);
  // A new stream's history is zeros, and without garbage nothing lies between that and the tensor.
  if (first >= streamed || (startsWithZeros && streamed + piece.delay == 0))
    return all;
  const Value indices = indicesOf(piece, count);
  Value early = scalarLike(all, outside);
  if (piece.prefix)
    early = select(less(indices, 0), early, gather(piece.prefix, indices, piece.axis));
  return select(less(indices, static_cast<double>(streamed)), early, all);
}

Piece StreamMemory::delayed(const Piece& piece, int64_t delay) {
  const Value all = withHistory(piece, delay - piece.delay, 0, 0);
  return {slice(all, piece.axis, 0, piece.length()), piece.axis, delay};
}

} // namespace nnc
