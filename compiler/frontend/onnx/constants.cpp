// Operators that make tensors from shapes and numbers, and casts.

#include "frontend/layers/axes.h"
#include "frontend/layers/indexing.h"
#include "frontend/layers/math.h"
#include "frontend/onnx/operators.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <array>

namespace nnc::onnx {
namespace {

void yieldNumbers(Call& call, const Dims& dims, const Elements& numbers, DType type) {
  if (numbers.empty())
    return call.yield(Tensor(toShape(dims), type));
  call.yield(constant(call.graph(), toShape(dims), Literal(type, numbers)));
}

void constantNode(Call& call) {
  if (const Attribute* value = call.attribute("value"); value && value->tensor)
    return call.yield(*value->tensor);
  for (const auto& [name, type] :
       {std::pair<std::string, DType>("value_float", DType::F32), {"value_int", DType::I64}}) {
    if (call.attribute(name))
      return yieldNumbers(call, {}, call.numbers(name), type);
    if (const Attribute* list = call.attribute(name + "s"))
      return yieldNumbers(call, {std::ssize(list->numbers)}, list->numbers, type);
  }
  fail("the constant has no value");
}

void constantOfShape(Call& call) {
  const Attribute* value = call.attribute("value");
  Tensor result = value && value->tensor ? tensorOf(call.graph(), *value->tensor)
                                         : Tensor(constant(call.graph(), {}, {0}, DType::F32));
  if (productOf(result.shape) != 1)
    fail("the attribute value must be one number");
  result.shape = checkedShape(call.extents(0));
  result.value =
      isEmpty(result.shape) ? Value() : broadcastTo(reshape(result.value, {}), result.shape);
  call.yield(result);
}

void shape(Call& call) {
  const Shape all = call.shape(0);
  const int64_t rank = std::ssize(all);
  const auto position = [&](const std::string& name, int64_t absent) {
    const int64_t axis = call.integer(name, absent);
    return static_cast<size_t>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const size_t start = position("start", 0);
  const size_t end = position("end", rank);
  if (end <= start)
    return call.yield(Tensor({0}, DType::I64));
  call.yield(call.folder().shapeValue(extentsBetween(all, start, end)));
}

void size(Call& call) {
  call.yield(reshape(call.folder().shapeValue({productOf(call.shape(0))}), {}));
}

/// 16-bit floats are always computed in float32, which is all that "stash_type" can ask for.
void range(Call& call) {
  const auto scalar = [&](size_t index) { return reshape(call.input(index, Use::Setting), {}); };
  const Value start = scalar(0);
  const Value limit = scalar(1);
  const Value step = scalar(2);
  const auto wide = [](Value x) { return cast(x, DType::F64); };
  const Extent count = call.folder().extentsOf(ceil((wide(limit) - wide(start)) / wide(step)))[0];
  if (isAlwaysAtMost(count, 0))
    return call.yield(Tensor({0}, call.type(0)));
  const Value steps = iota(call.graph(), {count}, 0, start->dtype);
  const Value offsets = step->splat() == 1 ? steps : steps * step;
  call.yield(start->splat() == 0 ? offsets : offsets + start);
}

void eyeLike(Call& call) {
  const Shape shape = call.shape(0);
  if (shape.size() != 2)
    fail("expected a matrix, but the input is {}", toString(shape));
  const Value diagonals = diagonalNumbers(iota(call.graph(), shape, 0));
  const Value ones = equal(diagonals, static_cast<double>(call.integer("k", 0)));
  call.yield(cast(broadcastTo(ones, shape), call.typeAttribute("dtype", call.type(0))));
}

void castTo(Call& call, DType type) {
  if (isEmpty(call.shape(0)))
    return call.yield(Tensor(call.shape(0), type));
  Value x = call.input(0);
  // ONNX leaves a float outside an integer's range open. ONNX Runtime keeps the low bits.
  if (isFloat(x->dtype) && isInteger(type) && (bytesOf(type) < 4 || type == DType::U32))
    x = cast(x, type == DType::U32 ? DType::I64 : DType::I32);
  call.yield(Tensor(cast(x, type)));
}

// "saturate" and "round_mode" concern only the 8-bit floats, which are refused.
constexpr std::array kOperators = std::to_array<Operator>({
    {"Cast", [](Call& call) { castTo(call, call.typeAttribute("to")); }, "to saturate round_mode"},
    {"CastLike", [](Call& call) { castTo(call, call.type(1)); }, "saturate round_mode"},
    {"Constant", constantNode, "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", constantOfShape, "value"},
    {"EyeLike", eyeLike, "dtype k"},
    {"Range", range, "stash_type"},
    {"Shape", shape, "start end"},
    {"Size", size},
});

} // namespace

std::span<const Operator> constantOperators() {
  return kOperators;
}

} // namespace nnc::onnx
