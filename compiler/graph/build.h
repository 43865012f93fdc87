#pragma once

#include "graph/graph.h"

/// Functions that add nodes to the graph of their operands, so that a layer or a gradient reads
/// like its formula. They throw UserError when shapes do not fit. Where that depends on the sizes
/// of a call, they make it a condition of the graph (see sizes.h).
///
/// C++ leaves the order in which arguments are evaluated open, so node numbers may differ between
/// builds of nnc; `pruned` (rewrite.h) puts them in a fixed order.
namespace nnc {

Value input(Graph& graph, std::string name, Shape shape, DType dtype = DType::F32);
Value label(Graph& graph, std::string name, Shape shape, DType dtype = DType::F32);
Value param(Graph& graph, std::string name, Shape shape, Parameter parameter);
Value constant(Graph& graph, Shape shape, std::vector<double> values, DType dtype = DType::F32);
Value constant(Graph& graph, Shape shape, Literal values);
Value iota(Graph& graph, Shape shape, size_t axis, DType dtype = DType::F32);
/// A scalar that holds the extent.
Value sizeValue(Graph& graph, const Extent& extent, DType dtype = DType::F32);
/// A scalar in the graph and element type of `like`.
Value scalarLike(Value like, Number value);

/// An operand of an elementwise function: a tensor or a plain number.
class Operand {
public:
  Operand(Value tensor) : tensor_(tensor) {}
  Operand(Number number) : number_(number) {}

  /// Null for a number.
  Value tensor() const { return tensor_; }
  Number number() const { return number_; }

private:
  Value tensor_;
  Number number_ = 0;
};

/// Broadcasts as NumPy does. At least one operand is a tensor, whose type the numbers take. For a
/// Select, that is the condition only if both alternatives are numbers.
Value elementwise(Op op, const std::vector<Operand>& operands);

Value operator-(Value x);
Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value abs(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value erf(Value x);
Value detach(Value x);
Value pow(Operand base, Operand exponent);
Value maximum(Operand a, Operand b);
Value minimum(Operand a, Operand b);
Value less(Operand a, Operand b);
Value equal(Operand a, Operand b);
Value select(Value condition, Operand ifTrue, Operand ifFalse);
Value cast(Value x, DType dtype);
/// See Op::IfTraining.
Value ifTraining(Value training, Value inference, std::string unlessFrozen = {});

Value view(Value x, Shape shape, IndexMap map, double fill = 0);
/// `x` itself if it has that shape.
Value reshape(Value x, Shape shape);
Value concat(const std::vector<Value>& parts, size_t axis);
Value gather(Value x, Value indices, size_t axis);
Value scatter(Op combiner, Value updates, Value indices, size_t axis, Shape shape);
Value scatterAdd(Value updates, Value indices, size_t axis, Shape shape);
Value reduce(Op combiner, Value x, IndexMap map, Shape shape, Shape reduction);
Value contract(Value a, IndexMap mapA, Value b, IndexMap mapB, Shape shape, Shape reduction);

/// An identity view, which unlike `x` itself can have a storage and layout of its own.
Value copyOf(Value x);
/// A node like `x`, with a storage and layout.
Value stored(Value x, Storage storage, Layout layout = {});
/// A node like the maximum or minimum `x`, whose equal winners share the gradient.
Value sharingTies(Value x);
/// Axis `i` of the result is axis `order[i]` of `x`.
Value permute(Value x, const Axes& order);
Value broadcastTo(Value x, const Shape& shape);
/// `x` as a tensor of `shape`, which its own shape must then equal in every call.
Value conformed(Value x, const Shape& shape);
/// `count` elements along `axis`, from `start`; those outside `x` are `fill`.
Value slice(Value x, size_t axis, const Extent& start, const Extent& count, double fill = 0);
/// Likewise, but `step` apart, which may be negative.
Value stridedSlice(Value x, size_t axis, const Extent& start, const Extent& count, int64_t step,
                   double fill = 0);
/// The elements at `indices` along `axis`; those outside `x` are 0.
Value take(Value x, size_t axis, const std::vector<int64_t>& indices);
/// Cuts `axis` into `count` runs of equal length, and adds them up element by element.
Value sumOfRuns(Value x, size_t axis, int64_t count);
/// Reduces whole axes, which stay in the result with extent 1.
Value reduceAxes(Op combiner, Value x, const Axes& axes);
/// Likewise for the mean.
Value meanAxes(Value x, const Axes& axes);

} // namespace nnc
