#include "frontend/onnx/call.h"

#include "frontend/layers/axes.h"
#include "graph/build.h"
#include "graph/samples.h"
#include "support/error.h"

#include <algorithm>

namespace nnc::onnx {

bool Call::hasInput(size_t index) const {
  inputsSeen_ = std::max(inputsSeen_, index + 1);
  return index < inputCount() && !node_.inputs[index].empty();
}

const std::string& Call::inputName(size_t index) const {
  if (!hasInput(index))
    fail("input {} is missing", index + 1);
  return node_.inputs[index];
}

Shape Call::shape(size_t index) const {
  return scope_.peek(inputName(index)).shape;
}

DType Call::type(size_t index) const {
  return scope_.peek(inputName(index)).type;
}

Value Call::input(size_t index, Use use) {
  const std::string& name = inputName(index);
  if (node_.domain.empty() && scope_.isText(name))
    fail("the input {:?} holds strings, which are not supported", name);
  const Tensor tensor = scope_.get(name, use);
  if (!tensor.value)
    fail("the input {:?} of shape {} has no elements", name, toString(tensor.shape));
  if (!floatType_ && isFloat(tensor.type))
    floatType_ = tensor.type;
  return tensor.value;
}

Value Call::optionalInput(size_t index, Use use) {
  return hasInput(index) ? input(index, use) : Value();
}

std::vector<Value> Call::inputs(Use use) {
  std::vector<Value> values{input(0, use)};
  for (size_t index = 1; index < inputCount(); ++index)
    values.push_back(input(index, use));
  return values;
}

bool Call::isProduct(size_t index) const {
  const Value value = scope_.peek(inputName(index)).value;
  return value && value->op == Op::Contract;
}

bool Call::isKnown(size_t index) {
  const Value value = scope_.peek(inputName(index)).value;
  return !value || folder().isKnown(value);
}

Elements Call::known(size_t index) {
  return isEmpty(shape(index)) ? Elements() : folder().numbersOf(input(index, Use::Setting));
}

double Call::knownScalar(size_t index) {
  const Elements numbers = known(index);
  if (numbers.size() != 1)
    fail("the input {:?} must be one number, but has {}", inputName(index), numbers.size());
  return static_cast<double>(numbers[0]);
}

Integers Call::knownIntegers(size_t index) {
  return wholeNumbers(known(index));
}

Extents Call::extents(size_t index) {
  return isEmpty(shape(index)) ? Extents() : folder().extentsOf(input(index, Use::Setting));
}

const Attribute* Call::attribute(const std::string& name) const {
  const auto found = node_.attributes.find(name);
  return found == node_.attributes.end() ? nullptr : &found->second;
}

double Call::number(const std::string& name, std::optional<double> absent) const {
  const Attribute* found = attribute(name);
  if (found ? found->numbers.size() != 1 : !absent)
    fail("the attribute {} must be one number", name);
  return found ? static_cast<double>(found->numbers[0]) : *absent;
}

int64_t Call::integer(const std::string& name, std::optional<int64_t> absent) const {
  return integers(name, 1, absent)[0];
}

std::string Call::text(const std::string& name, const std::string& absent) const {
  const Attribute* found = attribute(name);
  return found ? found->text : absent;
}

DType Call::typeAttribute(const std::string& name, std::optional<DType> absent) const {
  const std::optional<DType> type =
      absent && !attribute(name) ? absent : typeNumbered(integer(name));
  if (!type)
    fail("{}={} is not a supported element type", name, nameOfTypeNumbered(integer(name)));
  return *type;
}

Integers Call::integers(const std::string& name, size_t count,
                        std::optional<int64_t> absent) const {
  const Attribute* found = attribute(name);
  if (found ? found->numbers.size() != count : !absent)
    fail("the attribute {} must have {} number{}", name, count, count == 1 ? "" : "s");
  return found ? wholeNumbers(found->numbers) : Integers(count, *absent);
}

Elements Call::numbers(const std::string& name) const {
  const Attribute* found = attribute(name);
  return found ? found->numbers : Elements();
}

Integers Call::integers(const std::string& name) const {
  return wholeNumbers(numbers(name));
}

std::vector<std::string> Call::texts(const std::string& name) const {
  const Attribute* found = attribute(name);
  return found ? found->texts : std::vector<std::string>();
}

Integers Call::list(const std::string& name, size_t index) {
  return hasInput(index) ? knownIntegers(index) : integers(name);
}

Extents Call::extents(const std::string& name, size_t index) {
  if (hasInput(index))
    return extents(index);
  Extents result;
  std::ranges::transform(numbers(name), std::back_inserter(result), extentOf);
  return result;
}

Value Call::taken(Value x, size_t axis, Value indices) const {
  if (const Value known = folder().folded(indices); known->op == Op::Constant)
    return onnx::taken(x, axis, wholeNumbers(folder().numbersOf(known)));
  const Shape shape = shapeAlong(x->rank(), axis, indices->shape[0]);
  return gather(x, reshape(cast(indices, DType::I32), shape), axis);
}

Value Call::acrossSamples(Value x, const std::function<Value(Value)>& layer) const {
  if (!isForOneSample() || !folder().readsInputs(x))
    return layer(x);
  if (x->rank() == 0 || x->shape[0] != 1)
    fail("the first axis of {} is not the batch", toString(x->shape));
  return nnc::acrossSamples(x, layer);
}

bool Call::hasOutput(size_t index) const {
  return index < outputCount() && !node_.outputs[index].empty();
}

std::string Call::nextOutput() {
  return yielded_ < outputCount() ? node_.outputs[yielded_++] : "";
}

void Call::yield(Value result) {
  Tensor tensor(result);
  if (tensor.type == DType::F32 && floatType_ && isHalf(*floatType_))
    tensor.type = *floatType_;
  yield(std::move(tensor));
}

void Call::yield(Tensor result) {
  if (result.value)
    result.value = folder().folded(result.value);
  scope_.define(nextOutput(), std::move(result));
}

void Call::yield(Data data) {
  scope_.define(nextOutput(), std::move(data));
}

void Call::forward(size_t index) {
  scope_.copy(inputName(index), nextOutput());
}

const Body& graphAttribute(const ModelNode& node, const std::string& name) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end() || !found->second.body)
    fail("the attribute {} must be a graph", name);
  return *found->second.body;
}

} // namespace nnc::onnx
