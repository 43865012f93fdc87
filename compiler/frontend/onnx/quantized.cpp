// Operators on quantised tensors, both ONNX's and those that ONNX Runtime's quantiser writes.

#include "frontend/layers/axes.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/pooling.h"
#include "frontend/layers/shape.h"
#include "frontend/net/apply.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "graph/quantize.h"
#include "support/error.h"

#include <algorithm>
#include <array>

namespace nnc::onnx {
namespace {

/// The element types of ONNX's products have 8 bits. Otherwise 16 are allowed too.
Value integers(Call& call, size_t index, int64_t mostBytes = 2) {
  const Value q = call.input(index, Use::Setting);
  if (!isInteger(q->dtype) || bytesOf(q->dtype) > mostBytes)
    fail("input {} must hold integers of at most {} bits, but is {}", index + 1, mostBytes * 8,
         nameOf(q->dtype));
  return q;
}

/// Which elements of a tensor each of its scales and zero points is for.
struct Granularity {
  /// A vector of them runs along this axis.
  int64_t axis = 1;
  /// If not 0, they have the tensor's rank, and each is for so many elements along the axis.
  int64_t block = 0;
};

/// Scales or zero points in a shape that broadcasts to that of `x`.
Value spreadOver(Value x, Value factors, Granularity granularity) {
  if (productOf(factors->shape) == 1)
    return reshape(factors, {});
  const size_t axis = axisIn(x->rank(), granularity.axis);
  Value spread = factors;
  if (granularity.block > 0 && factors->rank() == x->rank()) {
    const int64_t length = x->shape[axis].fixed();
    if (factors->shape[axis] != ceilDiv(length, granularity.block))
      fail("{} scales do not fit {} elements in blocks of {}", toString(factors->shape[axis]),
           length, granularity.block);
    Shape blocks = factors->shape;
    blocks.insert(blocks.begin() + static_cast<int64_t>(axis) + 1, granularity.block);
    spread = broadcastTo(withNewAxes(factors, axis + 1), blocks);
    spread = regrouped(spread, axis, axis + 2, {blocks[axis] * granularity.block});
    spread = slice(spread, axis, 0, length);
  } else if (factors->rank() == 1) {
    spread = reshape(factors, shapeAlong(x->rank(), axis, factors->shape[0]));
  }
  const auto fits = [](const Extent& own, const Extent& other) {
    return own == 1 || own == other || !other.isFixed();
  };
  if (!std::ranges::equal(spread->shape, x->shape, fits))
    fail("scales or zero points of shape {} do not fit {} along axis {}", toString(factors->shape),
         toString(x->shape), axis);
  return spread;
}

Value scaleOf(Call& call, size_t index, Value x, Granularity granularity = {}) {
  return spreadOver(x, cast(call.input(index, Use::Setting), DType::F32), granularity);
}

/// Of the `type`. A scalar if it is left out, or the same everywhere.
Value zeroPointOf(Call& call, size_t index, Value x, DType type, Granularity granularity = {}) {
  if (!call.hasInput(index))
    return constant(call.graph(), {}, {0}, type);
  const Value given = call.input(index, Use::Setting);
  if (given->dtype != type)
    fail("the zero point is {}, but the integers are {}", nameOf(given->dtype), nameOf(type));
  const Value spread = spreadOver(x, given, granularity);
  if (given->op != Op::Constant)
    return spread;
  const auto [least, most] = std::ranges::minmax(given->values->numbers());
  return least == most ? scalarLike(given, least) : spread;
}

/// From the inputs `first` on: the integers, their scale and their zero point.
Value dequantized(Call& call, size_t first, Granularity granularity = {}) {
  const Value q = integers(call, first, bytesOf(DType::I32));
  const Value scale = scaleOf(call, first + 1, q, granularity);
  return dequantize(q, scale, zeroPointOf(call, first + 2, q, q->dtype, granularity));
}

/// By the inputs `first` on: the scale and the zero point, without which the result is `type`.
Value quantized(Call& call, Value x, size_t first, DType type, Granularity granularity = {}) {
  if (call.hasInput(first + 1))
    type = integers(call, first + 1)->dtype;
  const Value scale = scaleOf(call, first, x, granularity);
  return quantize(x, scale, zeroPointOf(call, first + 1, x, type, granularity));
}

Granularity granularityOf(const Call& call) {
  return {call.integer("axis", 1), call.integer("block_size", 0)};
}

std::optional<DType> outputTypeOf(const Call& call) {
  return call.flag("output_dtype") ? std::optional(call.typeAttribute("output_dtype"))
                                   : std::nullopt;
}

void quantizeLinear(Call& call) {
  const DType type = outputTypeOf(call).value_or(DType::U8);
  if (!isInteger(type) || bytesOf(type) > 2)
    fail("cannot quantise to {}", nameOf(type));
  call.yield(quantized(call, cast(call.input(0), DType::F32), 1, type, granularityOf(call)));
}

void dequantizeLinear(Call& call) {
  const Value y = dequantized(call, 0, granularityOf(call));
  // The passes need 8-bit weights as they are, but a bias may as well become floats.
  if (bytesOf(call.type(0)) == 1 && y->rank() > 0)
    call.folder().keepFormula(y);
  if (const std::optional<DType> type = outputTypeOf(call))
    call.yield(Tensor(cast(y, *type)));
  else
    call.yield(y);
}

struct Quantized {
  Value integers;
  Value scale;
  Value zeroPoint;
};

/// To U8, with the range of this very tensor.
Quantized quantizedByOwnRange(Value x) {
  const auto extreme = [&](Op op) {
    return elementwise(op, {reshape(reduceAxes(op, x, allAxes(x->rank())), {}), 0});
  };
  const Value least = extreme(Op::Min);
  const Value range = extreme(Op::Max) - least;
  const Value scale = select(equal(range, 0), 1, range / 255);
  const Value zeroPoint = quantize(-least, scale, constant(*x->graph, {}, {0}, DType::U8));
  return {quantize(x, scale, zeroPoint), scale, zeroPoint};
}

void dynamicQuantizeLinear(Call& call) {
  const auto [q, scale, zeroPoint] = quantizedByOwnRange(cast(call.input(0), DType::F32));
  for (const Value output : {q, scale, zeroPoint})
    call.yield(output);
}

// Products sum integers, which is exact, and scale afterwards.

constexpr Granularity kPerRow{-2};
constexpr Granularity kPerColumn{-1};
constexpr Granularity kPerFilter{0};

/// The integers of an input less their zero point, as I32.
Value factor(Call& call, size_t index, size_t zeroPoint, Granularity granularity = {}) {
  const Value q = integers(call, index, 1);
  return centered(q, zeroPointOf(call, zeroPoint, q, q->dtype, granularity), DType::I32);
}

Value integerMatmul(Call& call, size_t a, size_t zeroA, size_t b, size_t zeroB) {
  const Value left = factor(call, a, zeroA, kPerRow);
  return matmul(left, factor(call, b, zeroB, kPerColumn));
}

/// What a matrix product's `sums` must be multiplied by, given the inputs with its two scales.
Value scaleOfSums(Call& call, Value sums, size_t a, size_t b) {
  const Value left = scaleOf(call, a, sums, kPerRow);
  return left * scaleOf(call, b, sums, kPerColumn);
}

/// Quantises `sums * scale` by the inputs `first` on. The scales are combined first, as in the
/// specification, which decides how a sum rounds that lies halfway.
Value requantized(Call& call, Value sums, Value scale, size_t first) {
  const Value y = cast(sums, DType::F32) * (scale / scaleOf(call, first, sums, kPerRow));
  const DType type = call.hasInput(first + 1) ? integers(call, first + 1)->dtype : call.type(0);
  return quantize(y, scalarLike(y, 1), zeroPointOf(call, first + 1, y, type, kPerRow));
}

Value withBias(Call& call, Value y, size_t index) {
  return call.hasInput(index) ? y + call.input(index, Use::Weight) : y;
}

void matMulInteger(Call& call) {
  call.yield(integerMatmul(call, 0, 2, 1, 3));
}

void qLinearMatMul(Call& call) {
  const Value sums = integerMatmul(call, 0, 2, 3, 5);
  call.yield(requantized(call, sums, scaleOfSums(call, sums, 1, 4), 6));
}

void matMulIntegerToFloat(Call& call) {
  const Value sums = integerMatmul(call, 0, 4, 1, 5);
  call.yield(withBias(call, cast(sums, DType::F32) * scaleOfSums(call, sums, 2, 3), 6));
}

void dynamicQuantizeMatMul(Call& call) {
  const auto [q, scale, zeroPoint] = quantizedByOwnRange(cast(call.input(0), DType::F32));
  const Value sums = matmul(centered(q, zeroPoint, DType::I32), factor(call, 1, 3, kPerColumn));
  const Value y = cast(sums, DType::F32) * (scale * scaleOf(call, 2, sums, kPerColumn));
  call.yield(withBias(call, y, 4));
}

void qGemm(Call& call) {
  const auto matrix = [&](size_t index, const std::string& transpose, Granularity granularity) {
    if (call.shape(index).size() != 2)
      fail("input {} must be a matrix, but is {}", index + 1, toString(call.shape(index)));
    if (!call.flag(transpose))
      return factor(call, index, index + 2, granularity);
    return swapAxes(factor(call, index, index + 2, {-1 - granularity.axis}), 0, 1);
  };
  const Value a = matrix(0, "transA", kPerRow);
  const Value sums = withBias(call, matmul(a, matrix(3, "transB", kPerColumn)), 6);
  const Value scale = scaleOfSums(call, sums, 1, 4) * call.number("alpha", 1);
  call.yield(call.hasInput(7) ? requantized(call, sums, scale, 7) : cast(sums, DType::F32) * scale);
}

void convInteger(Call& call) {
  const Value x = factor(call, 0, 2);
  call.yield(convolutionOf(call, x, factor(call, 1, 3, kPerFilter), {}));
}

void qLinearConv(Call& call) {
  const Value x = factor(call, 0, 2);
  const Value weight = factor(call, 3, 5, kPerFilter);
  const Value sums = convolutionOf(call, x, weight, call.optionalInput(8, Use::Weight));
  if (productOf(call.shape(1)) != 1)
    fail("the input must have one scale, but has {}", toString(call.shape(1)));
  const Value inputScale = scaleOf(call, 1, sums);
  call.yield(requantized(call, sums, inputScale * scaleOf(call, 4, sums), 6));
}

// The rest are their float operators, between dequantising and quantising.

template <Value (*kFormula)(Value, const Call&)>
void qLinearUnary(Call& call) {
  call.yield(quantized(call, kFormula(dequantized(call, 0), call), 3, call.type(0)));
}

template <Op kOp>
void qLinearBinary(Call& call) {
  const Value a = dequantized(call, 0);
  call.yield(quantized(call, elementwise(kOp, {a, dequantized(call, 3)}), 6, call.type(0)));
}

template <Value (*kFunction)(Value)>
Value withoutAttributes(Value x, const Call& /*call*/) {
  return kFunction(x);
}

Value leakyRelu(Value x, const Call& call) {
  return applyLayer("leaky_relu", {x}, {{"slope", call.number("alpha", 0.01)}});
}

Value softmaxOfItsOpset(Value x, const Call& call) {
  return softmaxOf(x, call.integer("axis", -1), call.integer("opset"));
}

void qLinearConcat(Call& call) {
  std::vector<Value> parts{dequantized(call, 2)};
  for (size_t first = 5; first < call.inputCount(); first += 3)
    parts.push_back(dequantized(call, first));
  // Each part is quantised by itself, so that no floats are stored.
  for (Value& part : parts)
    part = quantized(call, part, 0, call.type(2));
  call.yield(concat(parts, axisIn(parts[0]->rank(), call.integer("axis"))));
}

void qLinearWhere(Call& call) {
  const Value ifTrue = dequantized(call, 1);
  const Value ifFalse = dequantized(call, 4);
  call.yield(quantized(call, select(call.input(0), ifTrue, ifFalse), 7, call.type(1)));
}

// "saturate" concerns only 8-bit floats.
constexpr std::array kOperators = std::to_array<Operator>({
    {"ConvInteger", convInteger, NNC_WINDOW "group"},
    {"DequantizeLinear", dequantizeLinear, "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", dynamicQuantizeLinear, "", 3},
    {"MatMulInteger", matMulInteger},
    {"QLinearConv", qLinearConv, NNC_WINDOW "group"},
    {"QLinearMatMul", qLinearMatMul},
    {"QuantizeLinear", quantizeLinear, "axis block_size output_dtype precision=0|1 saturate"},
    {"com.microsoft.DequantizeLinear", dequantizeLinear, "axis"},
    {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
    {"com.microsoft.QGemm", qGemm, "alpha transA transB"},
    {"com.microsoft.QLinearAdd", qLinearBinary<Op::Add>},
    {"com.microsoft.QLinearAveragePool", qLinearUnary<averagePoolOf>,
     NNC_WINDOW "ceil_mode channels_last=0 count_include_pad"},
    {"com.microsoft.QLinearConcat", qLinearConcat, "axis"},
    {"com.microsoft.QLinearGlobalAveragePool", qLinearUnary<withoutAttributes<globalAveragePool>>,
     "channels_last=0"},
    {"com.microsoft.QLinearLeakyRelu", qLinearUnary<leakyRelu>, "alpha"},
    {"com.microsoft.QLinearMul", qLinearBinary<Op::Mul>},
    {"com.microsoft.QLinearSigmoid", qLinearUnary<withoutAttributes<sigmoid>>},
    {"com.microsoft.QLinearSoftmax", qLinearUnary<softmaxOfItsOpset>, "axis opset"},
    {"com.microsoft.QLinearWhere", qLinearWhere},
    {"com.microsoft.QuantizeLinear", quantizeLinear, "axis"},
});

} // namespace

std::span<const Operator> quantizedOperators() {
  return kOperators;
}

} // namespace nnc::onnx
