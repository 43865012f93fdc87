#pragma once

#include "graph/graph.h"

/// Questions about a graph that several passes ask.
namespace nnc {

/// Who needs each node.
class Consumers {
public:
  explicit Consumers(const Graph& graph);

  const std::vector<Value>& usersOf(Value node) const { return users_[node->id]; }
  bool isResult(Value node) const { return isResult_[node->id]; }
  /// Whether it must be stored, and row-major: a result, a Scatter, or a Scan or its operand.
  bool isPinned(Value node) const;
  /// Whether one operand of one node is all that needs it.
  bool hasOne(Value node) const { return usersOf(node).size() == 1 && !isResult(node); }

  /// Whether it is computed in its place in a concatenation.
  bool isPart(Value node) const;

private:
  std::vector<std::vector<Value>> users_;
  std::vector<bool> isResult_;
};

/// By node id: whether the node is the same in every call, for given parameters.
std::vector<bool> findInvariants(const Graph& graph);

/// A node like `movement` that reads other operands, and has their graph and type.
Value withTypeOfOperands(Value movement, const std::vector<Value>& operands);

/// An operand's scale along the axes of the product. Null if it differs between the terms of a sum.
Value scaleOfSums(Value scale, Value product, size_t operand);

/// Whether a contraction has an axis along which only this operand changes, as a matrix product has
/// and a depthwise convolution has not.
bool hasColumns(Value contraction, size_t operand);

/// An operand of a contraction with exactly one axis for each variable that it depends on.
struct PlainOperand {
  Value tensor;
  /// Each index is a variable, or 0 on an axis of extent 1.
  IndexMap map;

  size_t axisOf(size_t variable) const;
};

/// The operand itself if it is plain already, else a view of it.
PlainOperand plainOperand(Value contraction, size_t operand);

} // namespace nnc
