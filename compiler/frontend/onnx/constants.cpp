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

Tensor knownVector(Graph& graph, Numbers numbers, Type type) {
  const Shape shape = {std::ssize(numbers)};
  checkTable(shape);
  return knownTensor(graph, shape, std::move(numbers), type);
}

void constantNode(Call& call) {
  if (const Attribute* value = call.attribute("value"); value && value->tensor)
    return call.yield(*value->tensor);
  for (const auto& [name, type] :
       {std::pair<std::string, Type>("value_float", Type::Float32), {"value_int", Type::Integer}}) {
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
                                             : knownTensor(call.graph(), {}, {{0}}, Type::Float32);
  if (fill.numbers->size() != 1)
    fail("the attribute value must be one number");
  const Dims dims = Dims::of(*call.known(0).numbers);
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
      knownVector(call.graph(), {start, std::max(start, position("end", rank))}, Type::Integer));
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
  call.yield(knownTensor(call.graph(), {}, {productOf(call.dims(0).extents())}, Type::Integer));
}

void reduceProd(Call& call) {
  const Tensor x = call.known(0);
  const bool hasAxes = !axesIn(x.rank(), call.list("axes", 1)).empty();
  if (hasAxes && x.rank() != 1)
    fail("only a product of all elements is supported");
  const Shape shape(call.integer("keepdims", 1) != 0 ? x.rank() : 0, 1);
  call.yield(knownTensor(call.graph(), shape, {productOf(*x.numbers)}, x.type));
}

void range(Call& call) {
  const double start = call.knownScalar(0);
  const double step = call.knownScalar(2);
  if (start == 0 && step == 1 && *call.known(1).numbers == Numbers{{1, true}})
    return call.yield(samplePositions(call.graph()));
  const int64_t count = wholeNumber(std::ceil((call.knownScalar(1) - start) / step));
  if (count > kMaxTableSize)
    fail("a range of {} elements is past the limit of {}", count, kMaxTableSize);
  Numbers numbers;
  for (int64_t i = 0; i < count; ++i)
    numbers.push_back({start + static_cast<double>(i) * step});
  call.yield(knownVector(call.graph(), std::move(numbers), call.known(0).type));
}

void castTo(Call& call, Type type) {
  if (type == Type::Other)
    fail("casts are supported only to float32, float64, integers and bool");
  Tensor x = elementCount(call.dims(0).shape) == 0 ? call.known(0) : call.input(0);
  if (type == Type::Float64)
    x = call.fold(x);
  else if (type == Type::Integer && (x.type == Type::Float32 || x.type == Type::Float64))
    x = call.fold(x, std::trunc);
  else if (type == Type::Boolean && x.value)
    x = x.with(1 - equal(x.value, 0));
  else if (type == Type::Float32 && x.numbers)
    x = call.fold(x, rounderFor(type));
  x.type = type;
  call.yield(x);
}

void castLike(Call& call) {
  castTo(call, call.setting(1).type);
}

void mod(Call& call) {
  const Tensor a = call.input(0, Use::Setting);
  const Tensor b = call.input(1, Use::Setting);
  const Tensor quotient = call.fold(combined({a, b}, [](auto& x) { return x[0] / x[1]; }),
                                    call.flag("fmod") ? Rounder{std::trunc} : Rounder{std::floor});
  call.yield(combined({a, b, quotient}, [](auto& x) { return x[0] - x[1] * x[2]; }));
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
