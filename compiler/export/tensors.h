#pragma once

#include "export/network.h"
#include "frontend/layers/window.h"
#include "graph/op.h"

/// The ONNX operators that many translations need. Each adds nothing if it would change nothing.
namespace nnc::exporting {

/// The type to compute in. Few runtimes have arithmetic on narrow or unsigned ones.
DType workingType(DType dtype, Op op = Op::Add);

Tensor cast(Tensor x, DType dtype);
Tensor scalarLike(Tensor like, Number value);
/// An operator that broadcasts its inputs.
Tensor pointwise(std::string type, std::vector<Tensor> inputs,
                 std::vector<Attribute> attributes = {});
Tensor comparison(std::string type, Tensor a, Tensor b);
Tensor where(Tensor condition, Tensor ifTrue, Tensor ifFalse);
/// Whether each element of an I64 tensor is at least 0 and below `count`.
Tensor isIndex(Tensor x, const Extent& count);

Tensor reshape(Tensor x, const Shape& shape);
Tensor expand(Tensor x, const Shape& shape);
/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor transpose(Tensor x, const Axes& order);
/// All the elements must lie inside `x`.
Tensor slice(Tensor x, size_t axis, const Extent& start, const Extent& count, int64_t step = 1);
Tensor pad(Tensor x, const std::vector<Padding>& padding, Number fill);
Tensor concat(const std::vector<Tensor>& parts, size_t axis);
/// The axes of `indices` take the place of `axis`.
Tensor take(Tensor x, size_t axis, Tensor indices);
/// 0, 1, ..., as I64.
Tensor range(Network& network, const Extent& count);
/// Such as "ReduceSum".
std::string reductionBy(Op combiner);
/// The axes stay, with extent 1.
Tensor reduceAxes(const std::string& type, Tensor x, const Axes& axes);

} // namespace nnc::exporting
