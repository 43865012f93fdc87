#pragma once

#include "graph/graph.h"

#include <map>

namespace nnc {

/// The part of a tensor with a time axis that one call of a streamed graph holds.
struct Piece {
  Value value;
  size_t axis = 0;
  /// Joined, the pieces hold the tensor's element `i` at `i + delay`, and garbage before the first.
  int64_t delay = 0;
  /// The tensor's first elements, if they do not come from the stream: padding, or an initial
  /// state. They alone may lie before the first piece, which makes the delay negative.
  Value prefix;

  const Extent& length() const { return value->shape[axis]; }
  int64_t prefixLength() const { return prefix ? prefix->shape[axis].fixed() : 0; }
};

/// What a streamed graph remembers from one call to the next.
class StreamMemory {
public:
  /// A call takes `steps` times the least piece.
  StreamMemory(Graph& graph, Extent steps) : graph_(graph), steps_(std::move(steps)) {}

  /// The piece with the `count` elements before it. A reader that starts at the tensor's element
  /// `first` finds the prefix in its place, and `outside` before that.
  Value withHistory(const Piece& piece, int64_t count, int64_t first, double outside);
  /// The same tensor with a longer delay, and without a prefix.
  Piece delayed(const Piece& piece, int64_t delay);

  /// For each element of the piece and the `history` before it, its index in the whole tensor. An
  /// I32 that stops growing far above any delay, and has only the axes of time and the batch.
  Value indicesOf(const Piece& piece, int64_t history = 0);

  /// Adds a state, from which `next` computes its value in the next call.
  Value remember(const Shape& shape, DType dtype, const std::function<Value(Value)>& next);
  const std::vector<std::string>& states() const { return states_; }

private:
  Value recall(const Piece& piece, int64_t count);

  Graph& graph_;
  Extent steps_;
  std::vector<std::string> states_;
  /// For each stream, the least pieces that came before this call; null until it is needed.
  Value counter_;
  /// By the id of a piece's value and the elements before it.
  std::map<std::pair<size_t, int64_t>, Value> recalled_;
};

/// The axis that has one element for each stream. Throws UserError if there is none.
size_t batchAxisOf(const Shape& shape);

} // namespace nnc
