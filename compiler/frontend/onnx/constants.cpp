// Operators that make constants, or that only make sense on them.

#include "frontend/layers/shape.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnc::onnx {
namespace {

Tensor knownVector(Graph& graph, Numbers numbers, DType type) {
  const Dims shape = {std::ssize(numbers)};
  checkTable(shape);
  return knownTensor(graph, shape, std::move(numbers), type);
}

void constantNode(Call& call) {
  if (const Attribute* value = call.attribute("value"); value && value->tensor)
    return call.yield(*value->tensor);
  for (const auto& [name, type] :
       {std::pair<std::string, DType>("value_float", DType::F32), {"value_int", DType::I64}}) {
    if (call.attribute(name))
      return call.yield(knownTensor(call.graph(), {}, {{call.number(name)}}, type));
    if (call.attribute(name + "s"))
      return call.yield(knownVector(call.graph(), call.list(name + "s"), type));
  }
  fail("the constant has no value");
}

void constantOfShape(Call& call) {
  const Attribute* value = call.attribute("value");
  const Tensor fill = value && value->tensor ? tensorOf(call.graph(), *value->tensor)
                                             : knownTensor(call.graph(), {}, {{0}}, DType::F32);
  if (fill.numbers->size() != 1)
    fail("the attribute value must be one number");
  const Form dims = Form::of(*call.known(0).numbers);
  if (elementCount(dims.shape) == 0)
    return call.yield(knownTensor(call.graph(), dims.shape, {}, fill.type));
  call.yield(expanded(knownTensor(call.graph(), {}, *fill.numbers, fill.type), dims));
}

void shape(Call& call) {
  const Numbers extents = call.dims(0).extents();
  const int64_t rank = std::ssize(extents);
  const auto position = [&](const std::string& name, int64_t absent) {
    const int64_t axis = call.integer(name, absent);
    return extents.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto start = position("start", 0);
  call.yield(
      knownVector(call.graph(), {start, std::max(start, position("end", rank))}, DType::I64));
}

Number productOf(const Numbers& factors) {
  Number product{1};
  for (const Number factor : factors) {
    if (product.perSample && factor.perSample)
      failMixingSamples();
    product = {product.value * factor.value, product.perSample || factor.perSample};
  }
  return product;
}

void size(Call& call) {
  call.yield(knownTensor(call.graph(), {}, {productOf(call.dims(0).extents())}, DType::I64));
}

void reduceProd(Call& call) {
  const Tensor x = call.known(0);
  const bool hasAxes = !axesIn(x.rank(), call.list("axes", 1)).empty();
  if (hasAxes && x.rank() != 1)
    fail("only a product of all elements is supported");
  Number product = productOf(*x.numbers);
  product.value = numberOfType(x.type, product.value);
  const Dims shape(call.integer("keepdims", 1) != 0 ? x.rank() : 0, 1);
  call.yield(knownTensor(call.graph(), shape, {product}, x.type));
}

void range(Call& call) {
  const double start = call.knownScalar(0);
  const double step = call.knownScalar(2);
  if (start == 0 && step == 1 && *call.known(1).numbers == Numbers{{1, true}})
    return call.yield(samplePositions(call.graph()));
  const int64_t count = wholeNumber(std::ceil((call.knownScalar(1) - start) / step));
  if (count > kMaxTableSize)
    fail("a range of {} elements is past the limit of {}", count, kMaxTableSize);
  const DType type = call.known(0).type;
  Numbers numbers;
  for (int64_t i = 0; i < count; ++i)
    numbers.push_back({numberOfType(type, start + static_cast<double>(i) * step)});
  call.yield(knownVector(call.graph(), std::move(numbers), type));
}

void castTo(Call& call, std::optional<DType> type) {
  if (!type)
    fail("casts are supported only to float32, float64, integers and bool");
  Tensor x = elementCount(call.dims(0).shape) == 0 ? call.known(0) : call.input(0);
  const bool mustFold = x.numbers || type == DType::F64 || (isInteger(*type) && isFloat(x.type));
  x.type = *type;
  if (!x.value)
    return call.yield(x);
  const Tensor result = x.with(type == DType::Bool ? 1 - equal(x.value, 0) : x.value);
  call.yield(mustFold ? call.fold(result) : result);
}

void castLike(Call& call) {
  castTo(call, call.setting(1).type);
}

/// With the sign of the dividend, or else of the divisor.
double remainderOf(double dividend, double divisor, bool signOfDividend) {
  const double rest = std::fmod(dividend, divisor);
  if (signOfDividend)
    return rest;
  if (rest == 0)
    return std::copysign(0, divisor);
  return (rest < 0) == (divisor < 0) ? rest : rest + divisor;
}

void mod(Call& call) {
  const Tensor a = call.input(0, Use::Setting);
  const Tensor b = call.input(1, Use::Setting);
  checkDivisors(b, call.budget());
  const Form dims = broadcastDims({a, b});
  Numbers numbers = *call.fold(expanded(a, dims)).numbers;
  const Numbers divisors = *call.fold(expanded(b, dims)).numbers;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double rest = remainderOf(numbers[i].value, divisors[i].value, call.flag("fmod"));
    // A factor of the batch size matters unless both have it, or the divisor goes in evenly.
    if (numbers[i].perSample != divisors[i].perSample && (rest != 0 || divisors[i].perSample))
      failComputingWithBatch();
    numbers[i] = {numberOfType(a.type, rest), numbers[i].perSample && rest != 0};
  }
  call.yield(knownTensor(call.graph(), dims.shape, std::move(numbers), a.type));
}

// "saturate" and "round_mode" concern only the 8-bit floats, which are refused.
constexpr std::array kOperators = std::to_array<Operator>({
    {"Cast", [](Call& call) { castTo(call, typeNumbered(call.integer("to"))); },
     "to saturate round_mode"},
    {"CastLike", castLike, "saturate round_mode"},
    {"Ceil", [](Call& call) { call.yield(call.fold(call.known(0), std::ceil)); }},
    {"Constant", constantNode, "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", constantOfShape, "value"},
    {"Floor", [](Call& call) { call.yield(call.fold(call.known(0), std::floor)); }},
    {"Mod", mod, "fmod"},
    {"Range", range},
    {"ReduceProd", reduceProd, "axes keepdims noop_with_empty_axes=0"},
    {"Shape", shape, "start end"},
    {"Size", size},
});

} // namespace

std::span<const Operator> constantOperators() {
  return kOperators;
}

} // namespace nnc::onnx
